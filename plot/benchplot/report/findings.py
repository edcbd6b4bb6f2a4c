"""What a reader should know first."""
import re
from typing import Dict, List, Sequence

from .. import words
from ..compare import Comparison
from ..job import RUN, Case
from ..sweep import Sweep, group
from .markup import Content, Html, badge, tag

MOST_OF_A_KIND = 4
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
        example = "For example: " if len(group(alike, ["reason"])) > 1 else ""
        items.append(_item(kind, badge(alike[0].status), tag("strong", _whose(sweep, alike), ". "),
                           example, words.shorten(alike[0]["reason"], 300), " ",
                           tag("a", "Details", href=f"#{section}")))
    return items


def _speed(case: Case) -> str:
    text = f"{words.figure(case.speed)} MiB/s"
    if case.interval:
        text += " (95% interval: {} to {})".format(*map(words.figure, case.interval))
    return text


def _extremes(sweep: Sweep) -> List[Html]:
    cases = sorted((case for case in sweep.cases if case.speed and not case.failed),
                   key=lambda case: case.speed)
    if not cases:
        return []
    if len(cases) == 1:
        return [_item("", f"{_speed(cases[0])}.",
                      f"A typical pass of {sweep.title(cases[0])} takes "
                      f"{words.duration(cases[0].amount('time_s'))}, and the worst took "
                      f"{words.duration(cases[0].amount('worst_s'))}.")]
    return [_item("", "Range.",
                  f"From {words.figure(cases[0].speed)} MiB/s ({sweep.title(cases[0])}) to "
                  f"{words.figure(cases[-1].speed)} MiB/s ({sweep.title(cases[-1])}).")]


def _conclusion(comparison: Comparison) -> Html:
    heading = "Between runs" if comparison.axis == RUN else f"By {comparison.axis}"
    place = f" in {comparison.run}" if comparison.run else ""
    return _item("", f"{heading}{place}.", comparison.conclusion)


def _warnings(sweep: Sweep) -> List[Html]:
    explanations: Dict[str, List[str]] = {}
    for case in sweep.cases:
        pieces = _WARNING_START.split(case["warnings"])
        for name, explanation in dict(zip(pieces[1::2], pieces[2::2])).items():
            explanations.setdefault(name, []).append(explanation)
    return [_item("caution", f"Warning for {words.count(len(found), 'case')}: {name}.",
                  "For example: " if len(set(found)) > 1 else "", found[0])
            for name, found in explanations.items()]


def findings(sweep: Sweep, comparisons: Sequence[Comparison]) -> Html:
    failed = [case for case in sweep.cases if case.failed]
    skipped = [case for case in sweep.cases if case.status == "skipped"]
    return tag("ul", *_troubles(sweep, failed, "failure", "failures"),
               *map(_conclusion, comparisons), *_extremes(sweep),
               *_troubles(sweep, skipped, "quiet", "skipped"), *_warnings(sweep), class_="findings")
