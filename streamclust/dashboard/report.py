"""The dashboard's pictures as one page that needs no server and no other file."""

import base64
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from streamclust.dashboard.view import StreamView

PAGE = Path(__file__).parent / "page"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.-]+)";\n', re.MULTILINE)
_LINKS = re.compile(r"<!-- links -->.*<!-- end of links -->", re.DOTALL)
_STYLESHEET = re.compile(r'rel="stylesheet" href="page/([\w.-]+)"')


def report_html(views: Sequence[StreamView]) -> str:
    page = _read("index.html")
    style, script = "".join(map(_read, _STYLESHEET.findall(page))), _joined("report.js", set())
    # With no "<" in it, nothing in the data can end its element.
    data = f"[{','.join(view.to_json() for view in views)}]".replace("<", "\\u003c")
    policy = f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; base-uri 'none'"
    inline = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>\n'
        f'<script type="application/json" id="views">{data}</script>\n<script type="module">{script}</script>'
    )
    return _LINKS.sub(lambda _: inline, page)


def _joined(module: str, seen: set[str]) -> str:
    """A module after all that it imports. They come to share one scope, so their names must differ."""
    if module in seen:
        return ""
    seen.add(module)
    source = _read(module)
    imported = "".join(_joined(name, seen) for name in _IMPORT.findall(source))
    return imported + _IMPORT.sub("", source)


def _read(name: str) -> str:
    return (PAGE / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
