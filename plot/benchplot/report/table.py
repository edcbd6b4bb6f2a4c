"""The sortable table of all cases."""
from dataclasses import dataclass
from typing import Callable, List

from .. import words
from ..job import Case
from ..sweep import Sweep, elements, values
from .markup import Html, badge, tag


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


def _columns(sweep: Sweep) -> List[Column]:
    def present(column: str) -> bool:
        return any(case.amount(column) for case in sweep.cases)

    amounts = [("Typical pass", "time_s", words.duration),
               ("Worst pass", "worst_s", words.duration),
               ("Data", "bytes", words.size), ("Peak memory", "peak_rss_bytes", words.size),
               ("Growth / iteration", "growth_bytes_per_iter", words.size)]
    if set(values(sweep.cases, "filter")) - {"none"}:
        amounts.insert(0, ("Ratio", "ratio", words.figure))
    return [
        Column("Status", lambda case: tag("td", badge(case.status))),
        *(_text(axis, axis) for axis in sweep.axes),
        _amount("MiB/s", "mib_s", words.figure),
        *([Column("95% interval", _interval, True)] if present("mib_s_lo") else []),
        *(_amount(title, column, show) for title, column, show in amounts if present(column)),
        _text("Verified", "verified"), Column("Ran on", _used), Column("Notes", _notes),
        _text("Case", "case"),
    ]


def case_table(sweep: Sweep) -> Html:
    columns = [column for column in _columns(sweep)
               if any(column.cell(case) != tag("td") for case in sweep.cases)]
    head = tag("tr", *(tag("th", tag("button", column.title, type="button"), scope="col",
                           class_="number" if column.numeric else "") for column in columns))
    body = (tag("tr", *(column.cell(case) for column in columns)) for case in sweep.cases)
    search = tag("p", tag("input", type="search", id="filter", aria_label="Filter the cases",
                          placeholder="Filter: words that a row must have"),
                 tag("span", id="shown", aria_live="polite"), class_="search")
    return tag("div", search if len(sweep.cases) > 1 else "",
               tag("div", tag("table", tag("thead", head), tag("tbody", *body), id="table"),
                   class_="scroll", tabindex="0"))
