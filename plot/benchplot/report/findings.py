"""What a reader should know first."""
import re
from typing import Dict, List, Sequence

from .. import words
from ..compare import Comparison
from ..job import RUN, Case
from ..sweep import Sweep, group
from .markup import Content, Html, badge, tag

MOST_OF_A_KIND = 4
_SENTENCE_END = re.compile(r"(?<=\.) ")
_WARNING_START = re.compile(r"(?:^|; )([a-z ]+): ")


def _item(kind: str, heading: Content, *text: Content) -> Html:
    return tag("li", tag("strong", heading), " ", *text, class_=kind)


def _whose(sweep: Sweep, cases: Sequence[Case]) -> str:
    """Names one case, or counts several and names what only they share."""
    if len(cases) == 1:
        return sweep.title(cases[0])
    shared = [axis for axis in sweep.axes if len(group(cases, [axis])) == 1]
    terms = ", ".join(sweep.terms(cases[0], shared))
    return words.count(len(cases), "case") + (f" with {terms}" if terms else "")


def _troubles(sweep: Sweep, cases: Sequence[Case], kind: str, section: str) -> List[Html]:
    groups = sorted(group(cases, ["status", "reason"]).values(), key=len, reverse=True)
    if len(groups) > MOST_OF_A_KIND:
        groups = list(group(cases, ["status"]).values())
    items = []
    for alike in groups:
        example = "for example, " if len(group(alike, ["reason"])) > 1 else ""
        items.append(_item(kind, badge(alike[0].status), tag("strong", _whose(sweep, alike), ": "),
                           example, words.shorten(alike[0]["reason"], 300).rstrip("."), ". ",
                           tag("a", "Details", href=f"#{section}")))
    return items


def _speed(case: Case) -> str:
    text = f"{words.figure(case.speed)} MiB/s"
    if case.interval:
        text += " (95% interval: {} to {})".format(*map(words.figure, case.interval))
    return text


def _extremes(sweep: Sweep) -> List[Html]:
    timed = [case for case in sweep.cases if case.seconds]
    if len(timed) == 1:
        case = timed[0]
        return [_item("", f"{_speed(case)}." if case.speed else "Time.",
                      f"A typical pass of {sweep.title(case)} takes {words.duration(case.seconds)}"
                      f", and the worst took {words.duration(case.amount('worst_s'))}.")]
    items = []
    for (kernel,), cases in group([case for case in timed if case.speed], ["kernel"]).items():
        ends = sorted(cases, key=lambda case: case.speed)
        spans = (f"{words.figure(case.speed)} MiB/s ({sweep.title(case)})"
                 for case in dict.fromkeys([ends[0], ends[-1]]))
        items.append(_item("", f"Bandwidth of {kernel}:", " to ".join(spans), "."))
    return items


def _conclusion(comparison: Comparison) -> Html:
    heading = (f"{comparison.pairs[0][RUN]} (new) against {comparison.baseline} (old)"
               if comparison.axis == RUN else f"By {comparison.axis}")
    place = f" in {comparison.run}" if comparison.run else ""
    gist, *rest = _SENTENCE_END.split(comparison.conclusion, maxsplit=1)
    return _item("", f"{heading}{place}:", gist, " ",
                 tag("small", *rest, " ", tag("a", "Figure", href=f"#figure-{comparison.figure}")))


def _warnings(sweep: Sweep) -> List[Html]:
    explanations: Dict[str, List[str]] = {}
    for case in sweep.cases:
        pieces = _WARNING_START.split(case["warnings"])
        for name, explanation in dict(zip(pieces[1::2], pieces[2::2])).items():
            explanations.setdefault(name, []).append(explanation)
    return [_item("caution", f"Warning “{name}” for {words.count(len(found), 'case')}:",
                  "for example, " if len(set(found)) > 1 else "", found[0].rstrip("."), ".")
            for name, found in explanations.items()]


def findings(sweep: Sweep, comparisons: Sequence[Comparison]) -> Html:
    failed = [case for case in sweep.cases if case.failed]
    skipped = [case for case in sweep.cases if case.status == "skipped"]
    return tag("ul", *_troubles(sweep, failed, "failure", "failures"),
               *map(_conclusion, comparisons), *_extremes(sweep),
               *_troubles(sweep, skipped, "quiet", "skipped"), *_warnings(sweep), class_="findings")
