"""Where and how each run was made, from its run.yaml."""
import shlex
from typing import Any, Dict, List

import yaml

from ..job import Run
from .markup import Content, Html, join, tag

# A part with more entries than this starts folded.
MOST_UNFOLDED = 12


def read_record(run: Run) -> Dict[str, Any]:
    """Every scalar stays text, so that version 1.10 is not 1.1. Empty if there is no file."""
    try:
        record = yaml.load((run.folder / "run.yaml").read_bytes(), Loader=yaml.BaseLoader)
    except (OSError, yaml.YAMLError):
        return {}
    return record if isinstance(record, dict) else {}


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_nested(inner)}" for key, inner in value.items())
    return ", ".join(map(_nested, value)) if isinstance(value, list) else str(value)


def _nested(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{_inline(value)}}}"
    return f"[{_inline(value)}]" if isinstance(value, list) else str(value)


def _definitions(entries: Dict[str, Content]) -> Html:
    return tag("dl", *(join(tag("dt", key), tag("dd", value)) for key, value in entries.items()))


def _part(name: str, value: Any) -> Content:
    if name == "command" and isinstance(value, list):
        return tag("code", shlex.join(map(str, value)))
    if not isinstance(value, dict):
        return _inline(value)
    listing = _definitions({key: _inline(inner) or "none" for key, inner in value.items()})
    if len(value) <= MOST_UNFOLDED:
        return listing
    return tag("details", tag("summary", f"{len(value)} entries"), listing)


def environment(run: Run, record: Dict[str, Any], named: bool) -> Html:
    parts: List[Content] = [tag("h3", run.name)] if named else []
    if not record:
        return join(*parts, tag("p", "Unknown: the run has no readable run.yaml."))
    return join(*parts, _definitions({name.replace("_", " "): _part(name, value)
                                      for name, value in record.items()
                                      if value and name not in ("format", "id")}))
