"""The self-contained report.html."""
import base64
import json
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Dict, List, Sequence

from . import words
from .chart import Chart, Pictures
from .findings import findings
from .markup import Content, Html, badge, definitions, join, tag
from .matrix import Matrix, elements, group, values
from .results import Case, Metric, Results, Run

# A part with more entries than this starts folded.
MOST_UNFOLDED = 12
_FORMATS = {"s": words.duration, "B": words.size}
# Metrics that have a column of their own kind or a figure, or that follow from others.
_NOT_LISTED = {"mib_s", "mib_s_lo", "mib_s_hi", "ratio", "open_s", "transfer_s", "sync_s",
               "close_s", "samples", "rounds", "file_bytes", "mean_s", "stored_mib_s",
               "nodes_used"}
_NOT_FILTERED = {"reason", "warnings", "log", "failed"}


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
        amount = case.row.get(column)
        return tag("td", "" if amount is None else show(amount) if amount else "0",
                   class_="number", data_sort=case[column])
    return Column(title, cell, numeric=True)


def _interval(case: Case) -> Html:
    return tag("td", " – ".join(map(words.figure, case.interval or ())), class_="number",
               data_sort=str(case.interval[0]) if case.interval else "")


def _used(case: Case) -> Html:
    found = case.key(["io_used", "fcoll_used", "pml_used", "btl_used", "transport_used", "fs_type",
                      "layout_used"])
    return tag("td", ", ".join(filter(None, found)))


def _notes(case: Case) -> Html:
    text = "; ".join(filter(None, (case["reason"], case["warnings"])))
    if len(text) <= 28:
        return tag("td", text)
    return tag("td", tag("details", tag("summary", text[:24], "…"), tag("p", text)))


def _columns(matrix: Matrix, metrics: Sequence[Metric]) -> List[Column]:
    def present(column: str) -> bool:
        return any(case[column] for case in matrix.cases)

    filtered = {*values(matrix.cases, "filter"), *values(matrix.cases, "filter_used")} - {"none"}
    return [
        Column("Status", lambda case: tag("td", badge(case))),
        *(_text(axis, axis) for axis in matrix.axes),
        _amount("MiB/s", "mib_s", words.figure),
        *([Column("95% interval", _interval, True)] if present("mib_s_lo") else []),
        *([_amount("Ratio", "ratio", words.figure)] if filtered and present("ratio") else []),
        *(_amount(metric.title, metric.name, _FORMATS.get(metric.unit, words.figure))
          for metric in metrics if present(metric.name) and metric.name not in _NOT_LISTED),
        _text("Verified", "verified"), _text("Output", "output"), Column("Ran on", _used),
        Column("Notes", _notes), _text("Case", "case"),
    ]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _case_table(matrix: Matrix, metrics: Sequence[Metric]) -> Html:
    columns = [column for column in _columns(matrix, metrics)
               if any(column.cell(case) != tag("td") for case in matrix.cases)]
    head = tag("tr", *(tag("th", tag("button", column.title, type="button"), scope="col",
                           class_="number" if column.numeric else "") for column in columns))
    # The filter knows every column of summary.csv but the measured fractions, shown or not.
    keys = dict.fromkeys(key for case in matrix.cases for key, value in case.row.items()
                         if isinstance(value, (str, int)) and key not in _NOT_FILTERED)
    varying = [key for key in keys if len({case[key] for case in matrix.cases}) > 1]
    common = {key: matrix.cases[0][key] for key in keys if key not in varying}
    body = (tag("tr", *(column.cell(case) for column in columns),
                data_values=_json([case[key] for key in varying])) for case in matrix.cases)
    example = " ".join(f"{axis}={matrix.cases[0][axis]}" for axis in matrix.axes[:2]
                       if " " not in matrix.cases[0][axis])
    search = tag("p", tag("input", type="search", id="filter", aria_label="Filter the cases",
                          placeholder=f"Filter, as in {example or 'status=ok'}",
                          autocapitalize="none", spellcheck="false"),
                 tag("span", id="shown", aria_live="polite"), class_="search")
    table = tag("table", tag("thead", head), tag("tbody", *body), id="table",
                data_keys=_json(varying), data_common=_json(common))
    return tag("div", search if len(matrix.cases) > 1 else "",
               tag("div", table, class_="scroll", tabindex="0"))


def _log(case: Case) -> Html:
    if not case["log"]:
        return join()
    if case["log_obstacle"]:
        return tag("p", f"The log {case['log']} is not shown: {case['log_obstacle']}.",
                   class_="quiet")
    return join(tag("p", case["log"], class_="quiet"),
                tag("pre", case["log_text"] or "(empty)", tabindex="0"))


def _failures(matrix: Matrix, cases: Sequence[Case]) -> Html:
    return join(*(
        tag("details",
            tag("summary", badge(case), " ", tag("strong", matrix.title(case)), ": ",
                case.reason),
            tag("p", f"Case {case['case']}", class_="quiet"), _log(case),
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


def _part(name: str, value: Any) -> Content:
    if name == "command" and isinstance(value, list):
        return tag("code", shlex.join(map(str, value)))
    if not isinstance(value, dict):
        return _inline(value)
    listing = definitions({key: _inline(inner) or "none" for key, inner in value.items()})
    if len(value) <= MOST_UNFOLDED:
        return listing
    return tag("details", tag("summary", f"{len(value)} entries"), listing)


def _environment(run: Run, named: bool) -> Html:
    content = definitions({name.replace("_", " "): _part(name, value)
                           for name, value in run.manifest.items()
                           if value and name not in ("format", "id")})
    if not run.manifest:
        content = tag("p", "Unknown: the run has no run.yaml.")
    return tag("details", tag("summary", run.name), content) if named else content


def _asset(name: str) -> Html:
    return Html((Path(__file__).parent / name).read_text(encoding="utf-8"))


def _embedded(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _figure(chart: Chart, pictures: Pictures) -> Html:
    picture = tag("picture", tag("source", media="screen and (max-width: 46rem)",
                                 srcset=_embedded(pictures.narrow_svg)),
                  tag("img", src=_embedded(pictures.svg), alt=chart.title))
    return tag("figure", picture,
               tag("figcaption", chart.caption, " ", tag("code", f"figures/{chart.name}.png"),
                   tag("ul", *(tag("li", note) for note in chart.notes)) if chart.notes else ""),
               id=f"figure-{chart.name}")


def _figures(charts: Sequence[Chart], pictures: Dict[str, Pictures]) -> Html:
    links = (tag("a", chart.title, href=f"#figure-{chart.name}") for chart in charts)
    return join(tag("p", *links, class_="index") if len(charts) > 3 else "",
                *(_figure(chart, pictures[chart.name]) for chart in charts))


def _title(results: Results) -> str:
    if results.title or not results.history:
        return results.title or ", ".join(run.name for run in results.runs)
    runs = results.history.runs
    return f"{len(runs)} runs, from {runs[0].name} to {runs[-1].name}"


def _header(results: Results, matrix: Matrix) -> Html:
    versions = results.newest.manifest.get("versions")
    facts = [matrix.common(), *(f"only {condition}" for condition in results.where)]
    if len(results.runs) == 1:
        facts += [results.newest.started[:10],
                  versions.get("mpi", "") if isinstance(versions, dict) else ""]
    counts = Counter((case.status, case.failed) for case in matrix.cases)
    tallies = (tag("li", tag("b", f"{count:,}"), " ", status, class_="bad" if failed else status)
               for (status, failed), count in counts.most_common())
    total = words.count(len(matrix.cases), "case").split()
    return tag("header", tag("h1", _title(results)),
               tag("p", results.note, class_="own-note") if results.note else "",
               tag("p", " · ".join(str(fact) for fact in facts if fact), class_="quiet"),
               tag("ul", tag("li", tag("b", total[0]), " ", total[1]), *tallies, class_="tallies"))


def render(results: Results, charts: Sequence[Chart], pictures: Dict[str, Pictures]) -> str:
    matrix = Matrix(results.parameters, results.cases)
    failed = [case for case in matrix.cases if case.failed]
    skipped = [case for case in matrix.cases if case.status == "skipped"]
    anchors = [f"figure-{chart.name}" for chart in charts]
    anchors += [name for name, cases in (("failures", failed), ("skipped", skipped)) if cases]
    sections = [("findings", "Answers", findings(results, matrix, anchors)),
                ("figures", "Figures", _figures(charts, pictures)),
                ("cases", "Cases", _case_table(matrix, results.metrics))]
    if failed:
        sections.append(("failures", "Failures", _failures(matrix, failed)))
    if skipped:
        sections.append(("skipped", "Skipped", _skips(matrix, skipped)))
    sections.append(("environment", "Environment",
                     join(*(_environment(run, len(results.runs) > 1) for run in results.runs))))
    head = tag("head", tag("meta", charset="utf-8"), tag("meta", name="generator", content="bench"),
               tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
               tag("title", f"{_title(results)} · bench"), tag("style", _asset("report.css")))
    body = tag("body", _header(results, matrix),
               tag("nav", *(tag("a", name, href=f"#{anchor}") for anchor, name, _ in sections)),
               tag("main", *(tag("section", tag("h2", name), content, id=anchor)
                             for anchor, name, content in sections)),
               tag("script", _asset("report.js")))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en').source}\n"
