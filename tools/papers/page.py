"""A reproduction's tables and plots, as a Markdown page with its pictures beside it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure


class Page:
    def __init__(self, folder: Path, name: str, title: str, introduction: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{name}.md"
        self._path.write_text(f"# {title}\n\n{introduction}\n", encoding="utf-8")

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        def line(cells: Iterable[object]) -> str:
            return (
                f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in cells)} |"
            )

        self._add(title, "\n".join(map(line, [header, ["---"] * len(header), *rows])))

    @contextmanager
    def plot(self, title: str, name: str, panels: int = 1) -> Iterator[list]:
        figure = Figure((max(5.5, 3.8 * panels), 3.4), layout="constrained")
        yield list(figure.subplots(1, panels, squeeze=False)[0])
        file = f"{self._path.stem}-{name}.png"
        figure.savefig(self._path.with_name(file), dpi=80)
        self._add(title, f"![{title}]({file})")

    def _add(self, title: str, body: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n## {title}\n\n{body}\n")
