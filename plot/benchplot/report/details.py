"""The parts of the report that are for looking up: all cases, failures and the environment."""
import os
import shlex
from dataclasses import dataclass
from typing import Any, Callable, Dict, List, Sequence

from .. import words
from ..matrix import Matrix, elements, group, values
from ..results import Case, Metric, Run
from .markup import Content, Html, badge, join, tag

# Bytes of log text: for one case, and for the page.
MOST_FOR_ONE = 32_000
MOST_IN_ALL = 2_000_000
# A part with more entries than this starts folded.
MOST_UNFOLDED = 12
_FORMATS = {"s": words.duration, "B": words.size}
# Metrics that have a column of their own kind or a figure, or that follow from others.
_NOT_LISTED = {"mib_s", "mib_s_lo", "mib_s_hi", "ratio", "open_s", "transfer_s", "sync_s",
               "close_s", "samples", "rounds", "file_bytes", "mean_s", "stored_mib_s",
               "nodes_used"}


@dataclass
class Column:
    title: str
    cell: Callable[[Case], Html]
    numeric: bool = False


def _text(title: str, column: str) -> Column:
    def cell(case: Case) -> Html:
        value = case[column]
        return tag("td", value, data_sort=str(elements(value) or ""),
                   class_="long" if len(value) > 32 else "")
    return Column(title, cell)


def _amount(title: str, column: str, show: Callable[[float], str]) -> Column:
    def cell(case: Case) -> Html:
        amount = case.amount(column)
        return tag("td", show(amount) if amount else "", class_="number",
                   data_sort=str(amount or ""))
    return Column(title, cell, numeric=True)


def _interval(case: Case) -> Html:
    return tag("td", " – ".join(map(words.figure, case.interval or ())), class_="number",
               data_sort=str(case.interval[0]) if case.interval else "")


def _used(case: Case) -> Html:
    found = case.key(["io_used", "fcoll_used", "pml_used", "btl_used", "fs_type"])
    return tag("td", ", ".join(filter(None, found)))


def _notes(case: Case) -> Html:
    text = "; ".join(filter(None, (case["reason"], case["warnings"])))
    if len(text) <= 28:
        return tag("td", text)
    return tag("td", tag("details", tag("summary", text[:24], "…"), tag("p", text)))


def _columns(matrix: Matrix, metrics: Sequence[Metric]) -> List[Column]:
    def present(column: str) -> bool:
        return any(case.amount(column) for case in matrix.cases)

    filtered = set(values(matrix.cases, "filter")) - {"none"}
    return [
        Column("Status", lambda case: tag("td", badge(case.status))),
        *(_text(axis, axis) for axis in matrix.axes),
        _amount("MiB/s", "mib_s", words.figure),
        *([Column("95% interval", _interval, True)] if present("mib_s_lo") else []),
        *([_amount("Ratio", "ratio", words.figure)] if filtered and present("ratio") else []),
        *(_amount(metric.title, metric.name, _FORMATS.get(metric.unit, words.figure))
          for metric in metrics if present(metric.name) and metric.name not in _NOT_LISTED),
        _text("Verified", "verified"), Column("Ran on", _used), Column("Notes", _notes),
        _text("Case", "case"),
    ]


def case_table(matrix: Matrix, metrics: Sequence[Metric]) -> Html:
    columns = [column for column in _columns(matrix, metrics)
               if any(column.cell(case) != tag("td") for case in matrix.cases)]
    head = tag("tr", *(tag("th", tag("button", column.title, type="button"), scope="col",
                           class_="number" if column.numeric else "") for column in columns))
    body = (tag("tr", *(column.cell(case) for column in columns)) for case in matrix.cases)
    search = tag("p", tag("input", type="search", id="filter", aria_label="Filter the cases",
                          placeholder="Filter: words that a row must have"),
                 tag("span", id="shown", aria_live="polite"), class_="search")
    return tag("div", search if len(matrix.cases) > 1 else "",
               tag("div", tag("table", tag("thead", head), tag("tbody", *body), id="table"),
                   class_="scroll", tabindex="0"))


def _read_log(case: Case, most: int) -> str:
    """The log's start and end. A result folder may be a stranger's, so nothing outside is read."""
    path = (case.folder / case["log"]).resolve()
    if case.folder.resolve() not in path.parents:
        raise OSError("it lies outside the run's folder")
    if not path.is_file():
        raise OSError("there is no such file")
    with path.open("rb") as file:
        excess = os.fstat(file.fileno()).st_size - most
        text = file.read(most // 4 if excess > 0 else most)
        if excess > 0:
            file.seek(excess, os.SEEK_CUR)
            text += f"\n[… {words.size(excess)} left out …]\n".encode() + file.read(most)
    return text.decode("utf-8", "replace").replace("\r\n", "\n")


def _log(case: Case, most: int) -> Html:
    if not case["log"]:
        return join()
    try:
        return join(tag("p", case["log"], class_="quiet"),
                    tag("pre", _read_log(case, most) or "(empty)", tabindex="0"))
    except (OSError, RuntimeError) as error:  # the second is a loop of links
        return tag("p", f"The log {case['log']} is not shown: {error}.", class_="quiet")


def failures(matrix: Matrix, cases: Sequence[Case]) -> Html:
    most = min(MOST_FOR_ONE, MOST_IN_ALL // len(cases))
    return join(*(
        tag("details",
            tag("summary", badge(case.status), " ", tag("strong", matrix.title(case)), ": ",
                case["reason"]),
            tag("p", f"Case {case['case']}", class_="quiet"), _log(case, most),
            open="open" if len(cases) <= 3 else "")
        for case in cases))


def skips(matrix: Matrix, cases: Sequence[Case]) -> Html:
    return join(*(
        tag("details",
            tag("summary", tag("strong", words.count(len(alike), "case")), ": ", reason),
            tag("ul", *(tag("li", matrix.title(case)) for case in alike)))
        for (reason,), alike in group(cases, ["reason"]).items()))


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


def environment(run: Run, named: bool) -> Html:
    parts: List[Content] = [tag("h3", run.name)] if named else []
    if not run.manifest:
        return join(*parts, tag("p", "Unknown: the run has no run.yaml."))
    return join(*parts, _definitions({name.replace("_", " "): _part(name, value)
                                      for name, value in run.manifest.items()
                                      if value and name not in ("format", "id")}))
