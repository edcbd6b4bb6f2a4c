"""The self-contained report.html. It is safe by construction: every plain string is escaped."""
import base64
import html
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Dict, List, Sequence, Union

from . import words
from .chart import Chart
from .matrix import Matrix, elements, group, values
from .results import RUN, Case, Comparison, Metric, Results, Run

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
MOST_OF_A_KIND = 4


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
    if name in ("img", "input", "meta"):
        return Html(f"<{name}{pairs}>")
    return Html(f"<{name}{pairs}>{join(*children).source}</{name}>")


def badge(status: str) -> Html:
    return tag("span", status, class_=f"badge {status if status in ('ok', 'skipped') else 'bad'}")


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


def _case_table(matrix: Matrix, metrics: Sequence[Metric]) -> Html:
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


def _failures(matrix: Matrix, cases: Sequence[Case]) -> Html:
    most = min(MOST_FOR_ONE, MOST_IN_ALL // len(cases))
    return join(*(
        tag("details",
            tag("summary", badge(case.status), " ", tag("strong", matrix.title(case)), ": ",
                case["reason"]),
            tag("p", f"Case {case['case']}", class_="quiet"), _log(case, most),
            open="open" if len(cases) <= 3 else "")
        for case in cases))


def _skips(matrix: Matrix, cases: Sequence[Case]) -> Html:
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


def _environment(run: Run, named: bool) -> Html:
    parts: List[Content] = [tag("h3", run.name)] if named else []
    if not run.manifest:
        return join(*parts, tag("p", "Unknown: the run has no run.yaml."))
    return join(*parts, _definitions({name.replace("_", " "): _part(name, value)
                                      for name, value in run.manifest.items()
                                      if value and name not in ("format", "id")}))


def _item(kind: str, heading: Content, *text: Content) -> Html:
    return tag("li", tag("strong", heading), " ", *text, class_=kind)


def _whose(matrix: Matrix, cases: Sequence[Case]) -> str:
    """Names one case, or counts several and names what only they share."""
    if len(cases) == 1:
        return matrix.title(cases[0])
    shared = [axis for axis in matrix.axes if len(group(cases, [axis])) == 1]
    terms = ", ".join(matrix.terms(cases[0], shared))
    return words.count(len(cases), "case") + (f" with {terms}" if terms else "")


def _troubles(matrix: Matrix, cases: Sequence[Case], kind: str, section: str) -> List[Html]:
    groups = sorted(group(cases, ["status", "reason"]).values(), key=len, reverse=True)
    if len(groups) > MOST_OF_A_KIND:
        groups = list(group(cases, ["status"]).values())
    items = []
    for alike in groups:
        example = "for example, " if len(group(alike, ["reason"])) > 1 else ""
        items.append(_item(kind, badge(alike[0].status), tag("strong", _whose(matrix, alike), ": "),
                           example, words.shorten(alike[0]["reason"], 300).rstrip("."), ". ",
                           tag("a", "Details", href=f"#{section}")))
    return items


def _speed(case: Case) -> str:
    text = f"{words.figure(case.speed)} MiB/s"
    if case.interval:
        text += " (95% interval: {} to {})".format(*map(words.figure, case.interval))
    return text


def _extremes(matrix: Matrix) -> List[Html]:
    timed = [case for case in matrix.cases if case.seconds]
    if len(timed) == 1:
        case = timed[0]
        return [_item("", f"{_speed(case)}." if case.speed else "Time.",
                      f"A typical pass of {matrix.title(case)} takes {words.duration(case.seconds)}"
                      f", and the worst took {words.duration(case.amount('worst_s'))}.")]
    items = []
    for (kernel,), cases in group([case for case in timed if case.speed], ["kernel"]).items():
        ends = sorted(cases, key=lambda case: case.speed)
        spans = (f"{words.figure(case.speed)} MiB/s ({matrix.title(case)})"
                 for case in dict.fromkeys([ends[0], ends[-1]]))
        items.append(_item("", f"Bandwidth of {kernel}:", " to ".join(spans), "."))
    return items


def _conclusion(comparison: Comparison) -> Html:
    heading = (f"{comparison.pairs[0][RUN]} (new) against {comparison.baseline} (old)"
               if comparison.axis == RUN else f"By {comparison.axis}")
    place = f" in {comparison.run}" if comparison.run else ""
    return _item("", f"{heading}{place}:", comparison.advice, " ",
                 tag("a", "Figure", href=f"#figure-{comparison.figure}"))


def _warnings(matrix: Matrix) -> List[Html]:
    explanations: Dict[str, List[str]] = {}
    for case in matrix.cases:
        for name, explanation in case.warnings.items():
            explanations.setdefault(name, []).append(explanation)
    return [_item("caution", f"Warning “{name}” for {words.count(len(found), 'case')}:",
                  "for example, " if len(set(found)) > 1 else "", found[0].rstrip("."), ".")
            for name, found in explanations.items()]


def _findings(matrix: Matrix, comparisons: Sequence[Comparison]) -> Html:
    failed = [case for case in matrix.cases if case.failed]
    skipped = [case for case in matrix.cases if case.status == "skipped"]
    return tag("ul", *_troubles(matrix, failed, "failure", "failures"),
               *map(_conclusion, comparisons), *_extremes(matrix),
               *_troubles(matrix, skipped, "quiet", "skipped"), *_warnings(matrix),
               class_="findings")


def _asset(name: str) -> Html:
    return Html((Path(__file__).parent / name).read_text(encoding="utf-8"))


def _figure(chart: Chart, folder: Path) -> Html:
    svg = base64.b64encode((folder / f"{chart.name}.svg").read_bytes()).decode()
    return tag("figure", tag("img", src=f"data:image/svg+xml;base64,{svg}", alt=chart.title),
               tag("figcaption", chart.caption, " ", tag("code", f"figures/{chart.name}.png")),
               id=f"figure-{chart.name}")


def _figures(charts: Sequence[Chart], folder: Path) -> Html:
    links = (tag("a", chart.title, href=f"#figure-{chart.name}") for chart in charts)
    return join(tag("p", *links, class_="index") if len(charts) > 3 else "",
                *(_figure(chart, folder) for chart in charts))


def _header(results: Results, matrix: Matrix, title: str) -> Html:
    manifest = results.runs[0].manifest
    versions = manifest.get("versions")
    facts = [matrix.common(), *(f"--where {condition}" for condition in results.where)]
    if len(results.runs) == 1:
        facts += [manifest.get("started_utc", ""),
                  versions.get("mpi", "") if isinstance(versions, dict) else ""]
    tallies = (tag("li", tag("b", f"{len(cases):,}"), " ", status,
                   class_="bad" if cases[0].failed else status)
               for (status,), cases in sorted(group(matrix.cases, ["status"]).items(),
                                              key=lambda entry: -len(entry[1])))
    total = words.count(len(matrix.cases), "case").split()
    return tag("header", tag("h1", title),
               tag("p", " · ".join(str(fact) for fact in facts if fact), class_="quiet"),
               tag("ul", tag("li", tag("b", total[0]), " ", total[1]), *tallies, class_="tallies"))


def render(results: Results, matrix: Matrix, charts: Sequence[Chart], figures: Path) -> str:
    failed = [case for case in matrix.cases if case.failed]
    skipped = [case for case in matrix.cases if case.status == "skipped"]
    sections = {"Findings": _findings(matrix, results.comparisons),
                "Figures": _figures(charts, figures), "Cases": _case_table(matrix, results.metrics)}
    if failed:
        sections["Failures"] = _failures(matrix, failed)
    if skipped:
        sections["Skipped"] = _skips(matrix, skipped)
    sections["Environment"] = join(*(_environment(run, len(results.runs) > 1)
                                     for run in results.runs))
    title = ", ".join(run.name for run in results.runs)
    head = tag("head", tag("meta", charset="utf-8"),
               tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
               tag("title", f"{title} · bench"), tag("style", _asset("report.css")))
    body = tag("body", _header(results, matrix, title),
               tag("nav", *(tag("a", name, href=f"#{name.lower()}") for name in sections)),
               tag("main", *(tag("section", tag("h2", name), content, id=name.lower())
                             for name, content in sections.items())),
               tag("script", _asset("report.js")))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en').source}\n"
