"""Every timed sample of a small run, which shows its noise and its stalls."""
from functools import partial
from typing import List, Tuple

from matplotlib.ticker import MaxNLocator

from .. import chart, words
from ..chart import Chart, Drawing
from ..job import Case, number
from ..sweep import Sweep
from . import panels


def _samples(case: Case) -> List[Tuple[float, float]]:
    """The round and the seconds of each sample that counts."""
    pairs = [(number(row, "round") or 0, number(row, "total_s") or 0) for row in case.samples]
    return [(at, seconds) for at, seconds in pairs
            if 0 < at <= case.amount("rounds") and seconds > 0]


def _draw(sweep: Sweep) -> Drawing:
    times = [seconds for case in sweep.cases for _, seconds in _samples(case)]
    scale, unit = words.time_unit(max(times))
    figure, (panel,) = panels.panel_grid([""], "Round", f"Time of a pass ({unit})")
    legend: chart.Legend = []
    for index, case in enumerate(sweep.cases):
        colour, marker = chart.look(index)
        shift = 0.08 * (index - (len(sweep.cases) - 1) / 2)
        panel.plot([at + shift for at, _ in _samples(case)],
                   [seconds / scale for _, seconds in _samples(case)],
                   marker, color=colour, alpha=0.85)
        panel.axhline(case.seconds / scale, color=colour, linewidth=1, linestyle="--")
        legend.append((chart.symbol(colour, marker), sweep.name(case, sweep.axes) or "sample"))
    wide = max(times) > panels.WIDE_RANGE * min(times)
    panel.set_yscale("log" if wide else "linear")
    panel.set_ylim(min(times) / scale / 1.5 if wide else 0, max(times) / scale * 1.15)
    panels.plain_ticks(panel.yaxis, wide)
    panel.set_xlim(0.5, max(case.amount("rounds") for case in sweep.cases) + 0.5)
    panel.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    return Drawing(figure, [*legend, (chart.symbol(chart.GREY, "", "--"), "typical pass")])


def plan(whole: Sweep) -> List[Chart]:
    cases = [case for case in whole.cases if case.seconds and len(_samples(case)) > 1]
    if not cases or len(whole.cases) > len(chart.COLOURS):
        return []
    sweep = whole.narrowed(cases)
    caption = "A mark for each timed sample. Each round is a launch of its own."
    return [Chart("samples", "Samples by round", sweep.common(), caption, partial(_draw, sweep))]
