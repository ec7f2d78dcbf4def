import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_each_folder_imports_only_from_those_above_it_in_the_architecture():
    listed = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs" / "architecture.md").read_text(), re.MULTILINE)
    assert set(listed) == {path.parent.name for path in ROOT.glob("streamclust/*/__init__.py")}
    for place, folder in enumerate(listed):
        for path in (ROOT / "streamclust" / folder).rglob("*.py"):
            imported = set(re.findall(r"(?:from|import) streamclust\.(\w+)", path.read_text()))
            assert imported & set(listed[place + 1 :]) == set(), path
