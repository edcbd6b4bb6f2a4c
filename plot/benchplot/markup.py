"""HTML that is safe by construction: every plain string is escaped."""
import html
from dataclasses import dataclass
from typing import Dict, Union

from . import words
from .results import Case


@dataclass(frozen=True)
class Html:
    source: str


Content = Union[Html, str]


def _escape(text: str) -> str:
    return html.escape(words.printable(text))


def join(*parts: Content) -> Html:
    return Html("".join(part.source if isinstance(part, Html) else _escape(part) for part in parts))


def tag(name: str, /, *children: Content, **attributes: str) -> Html:
    """`class_` stands for class, and `data_sort` for data-sort. Empty attributes are left out."""
    pairs = "".join(f' {key.rstrip("_").replace("_", "-")}="{_escape(value)}"'
                    for key, value in attributes.items() if value)
    if name in ("img", "input", "meta", "source"):
        return Html(f"<{name}{pairs}>")
    return Html(f"<{name}{pairs}>{join(*children).source}</{name}>")


def badge(case: Case) -> Html:
    kind = "bad" if case.failed else "ok" if case.status == "ok" else ""
    return tag("span", case.status, class_=f"badge {kind}")


def definitions(entries: Dict[str, Content]) -> Html:
    return tag("dl", *(join(tag("dt", key), tag("dd", value)) for key, value in entries.items()))
