"""Compression ratio against speed."""
from functools import partial
from typing import List, Sequence

from .. import chart
from ..chart import Axes, Chart, Drawing
from ..job import Case
from ..sweep import Key, Sweep, group, without
from . import panels


def _draw_panel(panel: Axes, cases: Sequence[Case], axes: Sequence[str], order: List[Key]) -> None:
    for case in cases:
        colour, marker = chart.look(order.index(case.key(axes)))
        panel.plot(case.amount("ratio"), case.speed, marker, color=colour, markersize=9,
                   markeredgecolor="white", markeredgewidth=0.5, zorder=3)
        panels.whisker(panel, case.amount("ratio"), case, colour)
    ratios = [1.0, *(case.amount("ratio") for case in cases)]
    low, high = min(ratios), max(ratios)
    wide = high > 15 * low
    if wide:
        panel.set(xscale="log", xlim=(low / 1.3, high * 1.3))
    else:
        margin = max(0.07 * (high - low), 0.05)
        panel.set_xlim(low - margin, high + margin)
    panels.plain_ticks(panel.xaxis, wide)
    panel.axvline(1, color=chart.GREY, linewidth=0.8, linestyle=":")


def _draw(sweep: Sweep, mark_axes: Sequence[str], page: Sequence[List[Case]]) -> Drawing:
    panel_axes = without(sweep.axes, mark_axes)
    marks = group(sweep.ordered(sweep.cases, mark_axes), mark_axes)
    figure, grid = panels.panel_grid([sweep.name(cases[0], panel_axes) for cases in page],
                                     "Compression ratio (array / file)", chart.BANDWIDTH)
    for panel, cases in zip(grid, page):
        _draw_panel(panel, cases, mark_axes, list(marks))
    panels.scale_bandwidth(grid, page)
    legend: chart.Legend = [(chart.symbol(*chart.look(index)), sweep.name(cases[0], mark_axes))
                            for index, cases in enumerate(marks.values()) if mark_axes]
    return Drawing(figure, legend + panels.interval_key(sweep.cases))


def _filtered(case: Case) -> bool:
    return case["filter"] not in ("", "none")


def plan(whole: Sweep) -> List[Chart]:
    measured = [case for case in whole.cases if case.speed and case.amount("ratio")]
    # Unfiltered cases are the yardstick, but only for the same work through the same API.
    workload_axes = without(whole.axes, whole.tunables)
    cases = [case for rivals in group(measured, workload_axes).values()
             if any(map(_filtered, rivals)) for case in rivals]
    if not cases:
        return []
    sweep = whole.narrowed(cases)
    mark_axes = sweep.split(18, ["filter", "shuffle", "quantize"], sweep.axes)
    mark_axes = sweep.split(max(len(group(cases, mark_axes)), len(chart.MARKERS)),
                            mark_axes + sweep.choices, sweep.axes)
    panel_axes = without(sweep.axes, mark_axes)
    every = [rivals for rivals in group(sweep.ordered(cases, panel_axes), panel_axes).values()
             if any(map(_filtered, rivals))]
    shown = panels.largest(every, panels.MOST_PANELS)
    caption = ("Up and to the right is better. Bandwidth counts the array's bytes, before "
               f"compression. {panels.interval_note(cases)}"
               + chart.left_out(len(shown), len(every), "panels, the largest first"))
    return [Chart("compression", "Compression ratio against bandwidth", sweep.common(), caption,
                  partial(_draw, sweep, mark_axes, shown))]
