"""Puts the report together, with what a reader should know first at the top."""
import base64
from pathlib import Path
from typing import Dict, List, Sequence

from .. import words
from ..chart import Chart
from ..matrix import Matrix, group
from ..results import RUN, Case, Comparison, Results
from .details import case_table, environment, failures, skips
from .markup import Content, Html, badge, join, tag

MOST_OF_A_KIND = 4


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
                "Figures": _figures(charts, figures), "Cases": case_table(matrix, results.metrics)}
    if failed:
        sections["Failures"] = failures(matrix, failed)
    if skipped:
        sections["Skipped"] = skips(matrix, skipped)
    sections["Environment"] = join(*(environment(run, len(results.runs) > 1)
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
