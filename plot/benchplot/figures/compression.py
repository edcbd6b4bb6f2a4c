"""Compression ratio against speed."""
from functools import partial
from typing import List, Sequence

from .. import chart
from ..chart import Axes, Chart, Drawing
from ..matrix import Key, Matrix, group, without
from ..results import Case
from . import layout


def _draw_panel(panel: Axes, cases: Sequence[Case], axes: Sequence[str], order: List[Key]) -> None:
    for case in cases:
        colour, marker = chart.look(order.index(case.key(axes)))
        panel.plot(case.amount("ratio"), case.speed, marker, color=colour, markersize=9,
                   markeredgecolor="white", markeredgewidth=0.5, zorder=3)
        layout.whisker(panel, case.amount("ratio"), case, colour)
    ratios = [1.0, *(case.amount("ratio") for case in cases)]
    low, high = min(ratios), max(ratios)
    wide = high > 15 * low
    if wide:
        panel.set(xscale="log", xlim=(low / 1.3, high * 1.3))
    else:
        margin = max(0.07 * (high - low), 0.05)
        panel.set_xlim(low - margin, high + margin)
    layout.plain_ticks(panel.xaxis, wide)
    panel.axvline(1, color=chart.GREY, linewidth=0.8, linestyle=":")


def _draw(matrix: Matrix, mark_axes: Sequence[str], page: Sequence[List[Case]]) -> Drawing:
    panel_axes = without(matrix.axes, mark_axes)
    marks = group(matrix.ordered(matrix.cases, mark_axes), mark_axes)
    figure, grid = layout.panel_grid([matrix.name(cases[0], panel_axes) for cases in page],
                                     "Compression ratio (array / file)", chart.BANDWIDTH)
    for panel, cases in zip(grid, page):
        _draw_panel(panel, cases, mark_axes, list(marks))
    layout.scale_bandwidth(grid, page)
    legend: chart.Legend = [(chart.symbol(*chart.look(index)), matrix.name(cases[0], mark_axes))
                            for index, cases in enumerate(marks.values()) if mark_axes]
    return Drawing(figure, legend + layout.interval_key(matrix.cases))


def _filtered(case: Case) -> bool:
    return case["filter"] not in ("", "none")


def charts(whole: Matrix) -> List[Chart]:
    measured = [case for case in whole.cases if case.speed and case.amount("ratio")]
    # Unfiltered cases are the yardstick, but only for the same work through the same API.
    workload_axes = without(whole.axes, whole.tunables)
    cases = [case for rivals in group(measured, workload_axes).values()
             if any(map(_filtered, rivals)) for case in rivals]
    if not cases:
        return []
    matrix = whole.narrowed(cases)
    mark_axes = matrix.split(18, ["filter", "shuffle", "quantize"], matrix.axes)
    mark_axes = matrix.split(max(len(group(cases, mark_axes)), len(chart.MARKERS)),
                             mark_axes + matrix.choices, matrix.axes)
    panel_axes = without(matrix.axes, mark_axes)
    every = [rivals for rivals in group(matrix.ordered(cases, panel_axes), panel_axes).values()
             if any(map(_filtered, rivals))]
    shown = layout.largest(every, layout.MOST_PANELS)
    caption = ("Up and to the right is better. Bandwidth counts the array's bytes, before "
               f"compression. {layout.interval_note(cases)}"
               + chart.left_out(len(shown), len(every), "panels, the largest first"))
    return [Chart("compression", "Compression ratio against bandwidth", matrix.common(), caption,
                  partial(_draw, matrix, mark_axes, shown))]
