"""Puts the report together: findings, figures, cases, failures, environment."""
import base64
from pathlib import Path
from typing import Any, Dict, List, Sequence

from .. import words
from ..chart import Chart
from ..compare import Comparison
from ..job import Job
from ..sweep import Sweep, group
from .environment import environment, read_record
from .failures import failures, skips
from .findings import findings
from .markup import Html, join, tag
from .table import case_table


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


def _header(job: Job, sweep: Sweep, title: str, records: List[Dict[str, Any]]) -> Html:
    versions = records[0].get("versions")
    facts = [sweep.common(), *(f"--where {condition}" for condition in job.where)]
    if len(records) == 1:
        facts += [records[0].get("started_utc", ""),
                  versions.get("mpi", "") if isinstance(versions, dict) else ""]
    tallies = (tag("li", tag("b", f"{len(cases):,}"), " ", status,
                   class_="bad" if cases[0].failed else status)
               for (status,), cases in sorted(group(sweep.cases, ["status"]).items(),
                                              key=lambda entry: -len(entry[1])))
    total = words.count(len(sweep.cases), "case").split()
    return tag("header", tag("h1", title),
               tag("p", " · ".join(str(fact) for fact in facts if fact), class_="quiet"),
               tag("ul", tag("li", tag("b", total[0]), " ", total[1]), *tallies, class_="tallies"))


def render(job: Job, sweep: Sweep, comparisons: Sequence[Comparison], charts: Sequence[Chart],
           figures: Path) -> str:
    records = [read_record(run) for run in job.runs]
    failed = [case for case in sweep.cases if case.failed]
    skipped = [case for case in sweep.cases if case.status == "skipped"]
    sections = {"Findings": findings(sweep, comparisons), "Figures": _figures(charts, figures),
                "Cases": case_table(sweep)}
    if failed:
        sections["Failures"] = failures(sweep, failed)
    if skipped:
        sections["Skipped"] = skips(sweep, skipped)
    sections["Environment"] = join(*(environment(run, record, len(records) > 1)
                                     for run, record in zip(job.runs, records)))
    title = ", ".join(run.name for run in job.runs)
    head = tag("head", tag("meta", charset="utf-8"),
               tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
               tag("title", f"{title} · bench"), tag("style", _asset("report.css")))
    body = tag("body", _header(job, sweep, title, records),
               tag("nav", *(tag("a", name, href=f"#{name.lower()}") for name in sections)),
               tag("main", *(tag("section", tag("h2", name), content, id=name.lower())
                             for name, content in sections.items())),
               tag("script", _asset("report.js")))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en').source}\n"
