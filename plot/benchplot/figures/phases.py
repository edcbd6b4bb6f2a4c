"""Where the time of a pass goes."""
from functools import partial
from typing import List

from matplotlib.patches import Patch

from .. import chart, words
from ..chart import Chart, Drawing
from ..job import Case
from ..sweep import Sweep
from . import panels, rows

PHASES = {"open": chart.ORANGE, "transfer": chart.BLUE, "sync": chart.SKY, "close": chart.PINK}


def _total(case: Case) -> float:
    return sum(case.amount(f"{phase}_s") for phase in PHASES)


def _draw(sweep: Sweep) -> Drawing:
    totals = [_total(case) for case in sweep.cases]
    as_shares = max(totals) > 15 * min(totals)
    scale, unit = words.time_unit(max(totals))
    layout = rows.lay_out(
        sweep, "Share of the mean pass (%)" if as_shares else f"Mean time of a pass ({unit})")
    cases = list(layout.places)
    ends = [0.0] * len(cases)
    for phase, colour in PHASES.items():
        widths = [case.amount(f"{phase}_s") / (_total(case) / 100 if as_shares else scale)
                  for case in cases]
        layout.panel.barh(list(layout.places.values()), widths, left=ends, height=0.7, color=colour,
                          edgecolor="white", linewidth=0.5)
        ends = [end + width for end, width in zip(ends, widths)]
    for case in cases:
        layout.note(case, words.duration(_total(case)))
    layout.panel.set_xlim(0, max(ends))
    panels.plain_ticks(layout.panel.xaxis)
    return Drawing(layout.figure,
                   [(Patch(color=colour), phase) for phase, colour in PHASES.items()])


def plan(whole: Sweep) -> List[Chart]:
    # A kernel that only transfers has no phases to show.
    cases = [case for case in whole.cases
             if case.seconds and _total(case) > case.amount("transfer_s")]
    if not cases:
        return []
    sweep = rows.at_most_one_page(whole.narrowed(cases))
    caption = ("The slowest rank's phases, as means over all samples, stalls included."
               + chart.left_out(len(sweep.cases), len(cases), "cases, the largest first"))
    return [Chart("phases", "Time by phase", sweep.common(), caption, partial(_draw, sweep))]
