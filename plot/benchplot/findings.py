"""The report's first section. Every verdict and warning in it is handed over ready-made."""
from itertools import groupby
from operator import itemgetter
from typing import Collection, List, Optional, Sequence

from . import words
from .figures.speedup import ranked_axes
from .markup import Content, Html, badge, definitions, join, tag
from .matrix import Matrix, group
from .results import RUN, Case, History, Results, Row, Run

MOST_OF_A_KIND = 4
MOST_EXPLAINED_UNFOLDED = 2
_APPLIERS = {"job script": "whoever runs the job, in the job script",
             "file system": "whoever owns the output's folder, on the file system",
             "program": "whoever develops the program, in its source"}


def _item(kind: str, heading: Content, *text: Content) -> Html:
    return tag("li", tag("h4", heading), " ", *text, class_=kind)


def _whose(matrix: Matrix, cases: Sequence[Case]) -> str:
    """Names one case, or counts several and names what only they share."""
    if len(cases) == 1:
        return matrix.title(cases[0])
    shared = [axis for axis in matrix.axes if len(group(cases, [axis])) == 1]
    terms = ", ".join(matrix.terms(cases[0], shared))
    return words.count(len(cases), "case") + (f" with {terms}" if terms else "")


def _troubles(matrix: Matrix, cases: Sequence[Case]) -> List[Html]:
    groups = sorted(group(cases, ["status", "reason"]).values(), key=len, reverse=True)
    if len(groups) > MOST_OF_A_KIND:
        groups = list(group(cases, ["status"]).values())
    items = []
    for alike in groups:
        example = "for example, " if len(group(alike, ["reason"])) > 1 else ""
        items.append(_item("failure", join(badge(alike[0]), " ", _whose(matrix, alike)),
                           example, words.shorten(alike[0].reason, 300).rstrip("."), ". ",
                           tag("a", "Details", href="#failures")))
    return items


def _link(text: str, anchor: str, anchors: Collection[str]) -> Html:
    return join(" ", tag("a", text, href=f"#{anchor}")) if anchor in anchors else join()


def _change(results: Results, history: History, run: Run, change: Row) -> Html:
    matrix = Matrix(results.parameters, run.cases)
    rows = [row for row in history.rows if row[RUN] == run.name and row["change"]]
    gist = [f"{words.sentence(kind)}: {_whose(matrix, alike)}."
            for (kind,), alike in group(rows, ["change"]).items()]
    differences = {each["name"]: f"{each['old'] or 'nothing'} → {each['new'] or 'nothing'}"
                   for each in change["differences"]}
    return _item("caution", f"In {run.name}", " ".join(gist),
                 tag("details", tag("summary", "How much, and what differed"),
                     *(tag("p", text) for text in change["sentences"]),
                     definitions({**differences})))


def _over_time(results: Results, anchors: Collection[str]) -> List[Html]:
    history = results.history
    if history:
        return [_item("", f"Over {len(history.runs)} runs", history.conclusion,
                      _link("Figure", "figure-trend", anchors)),
                *(_change(results, history, *change)
                  for change in history.changes[-MOST_OF_A_KIND:])]
    return [_item("", f"{found.pairs[0][RUN]} (new) against {found.baseline} (old)", found.advice,
                  _link("Figure", f"figure-{found.figure}", anchors))
            for found in results.comparisons if found.axis == RUN]


def _warnings(cases: Sequence[Case]) -> Html:
    found = sorted((warning, name) for case in cases for name, warning in case.warnings.items())
    return tag("details", tag("summary", "The worst of each"),
               definitions({name: text for (_, text), name in found}))


def _details(lines: Sequence[Row]) -> Content:
    details = [tag("p", line["detail"]) for line in lines if line["detail"]]
    return tag("details", tag("summary", "For whoever will debug it"), *details) if details else ""


def _check(outcome: str, text: Optional[str]) -> Html:
    """No setting is shown without this."""
    label = "not advised" if outcome == "refused" else outcome
    kind = "ok" if outcome == "checked" else "bad"
    return tag("p", tag("span", label, class_=f"badge {kind}"), " ", text or "")


def _plan(results: Results, anchors: Collection[str]) -> List[Html]:
    plan = results.plan
    if not plan or not plan.asked:
        return []
    notes = tag("ul", *(tag("li", note) for note in plan.notes))
    return [_item("plan" if advice["verdict"] == "use" else "caution", "The planned output",
                  words.plain(advice["text"]), _link("Figure", "figure-plan", anchors),
                  _check(**advice["check"]) if advice["check"]["text"] else "",
                  notes if advice is plan.advice[-1] else "") for advice in plan.advice]


def _answers(results: Results, anchors: Collection[str]) -> List[Html]:
    """In the words of `bench plan` and `bench compare`."""
    answers, plan = results.answers, results.plan
    items = _plan(results, anchors)
    ranked = [found["axis"] for found in ranked_axes(answers)]
    for (kind, topic), alike in groupby(answers["lines"], itemgetter("kind", "topic")):
        lines = list(alike)
        # A note may quote a reason, whose remedy is to be typed.
        quotes = kind in ("note", "declined") and topic != "why"
        texts = [join(line["text"] if quotes else words.plain(line["text"])) for line in lines]
        if topic == "target" and plan and plan.no_room:
            texts.insert(0, tag("strong", "This is about speed alone. The planned output does not "
                                f"fit on {' or '.join(plan.no_room)}."))
        if topic in ranked:
            texts[-1] = join(texts[-1], _link("Figure", "figure-overall", anchors))
        elif kind == "failure" or topic == "skipped":
            texts[-1] = join(texts[-1], _link("Details", topic, anchors))
        items.append(_item(kind, words.sentence(words.parameter(topic)),
                           *(tag("p", text) for text in texts), _details(lines),
                           _warnings(results.newest.cases) if topic == "warnings" else ""))
    if answers["settings"]:
        items.append(_item("note", "To use these settings", tag("pre", answers["settings"].strip()),
                           _check(**answers["check"])))
    if answers["command"]:
        items.append(_item("note", "To decide the rest", tag("pre", answers["command"].strip())))
    return items


def _remedy(remedy: Row) -> Html:
    terms = {"Who": _APPLIERS[remedy["applied_by"]], "Gives up": remedy["gives_up"],
             "Gain": remedy["text"] or "not measured"}
    action = tag("p", words.sentence(remedy["action"]), ": ", tag("code", remedy["remedy"]))
    return tag("li", action, definitions({term: text for term, text in terms.items() if text}),
               _check(remedy["clearance"], remedy["check"])
               if remedy["check"] or remedy["applied_by"] == "job script" else "")


def _finding(finding: Row, told: List[Html]) -> Html:
    """A remedy may answer several findings of a case, and is told with the first."""
    withheld = (tag("li", tag("code", each["remedy"]), _check(each["clearance"], each["check"]))
                for each in finding["withheld"])
    remedies = [*map(_remedy, finding["remedies"]), *withheld]
    new = [each for each in remedies if each not in told]
    told += new
    return join(tag("p", tag("strong", words.sentence(finding["finding"]), ": "),
                    finding["evidence"], ". Remedies above apply too." if new != remedies else "."),
                tag("ul", *new, class_="remedies"))


def _explanations(results: Results, anchors: Collection[str]) -> List[Html]:
    """In the words of `bench explain`."""
    matrix = Matrix(results.parameters, results.newest.cases)
    titles = {case["case"]: matrix.title(case) for case in matrix.cases}
    evidence = {row["case"]: row["evidence"] for row in results.explain["rows"]}
    items: List[Html] = []
    for each in results.explain["cases"]:
        told: List[Html] = []
        body = join(tag("p", each["difference"], ".") if each["difference"] else "",
                    *(_finding(finding, told) for finding in each["findings"]),
                    "" if each["findings"] else tag("p", "No finding: ", evidence[each["case"]]))
        if len(items) >= MOST_EXPLAINED_UNFOLDED:
            body = tag("details", tag("summary", "Findings and remedies"), body)
        items.append(_item("", join(titles[each["case"]],
                                    _link("Figure", "figure-explain-time", anchors)), body))
    return items


def findings(results: Results, matrix: Matrix, anchors: Collection[str]) -> Html:
    earlier = [case for case in matrix.cases if case.failed and case[RUN] != results.newest.name]
    newest = f"The {'newest' if results.history else 'new'} run, {results.newest.name}"
    parts = [("", _over_time(results, anchors)),
             (newest if len(results.runs) > 1 else "", _answers(results, anchors)),
             ("Why it is slow, and what would mend it", _explanations(results, anchors)),
             ("Failures in the other runs", _troubles(matrix, earlier))]
    return join(*(join(tag("h3", heading) if heading else "", tag("ul", *items, class_="findings"))
                  for heading, items in parts if items))
