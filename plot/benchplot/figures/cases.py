"""Figures with a bar, a row or a cell for each case."""
from functools import partial
from typing import Dict, List, Sequence

from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from .. import chart, words
from ..chart import Axes, Chart, Drawing
from ..matrix import Key, Matrix, group, without
from ..results import Case
from . import layout

# More marks than this are small, and a picture inside the SVG.
MOST_VECTOR_MARKS = 1000
PHASES = {"open": chart.ORANGE, "transfer": chart.BLUE, "sync": chart.SKY, "close": chart.PINK}
# By the least share of the best bandwidth for the same work.
_SHADES = ((0.9, "#8FC3E4"), (0.5, "#C4E0F2"), (0.0, "#EAF4FB"))
_KEYS = {chart.RED: "failed", chart.PALE: "skipped"}
_RIVAL_KEYS = dict(zip((fill for _, fill in _SHADES),
                       ("90% of the highest or more", "50–90%", "under 50%")))


def _draw_bar(rows: layout.Rows, case: Case, colour: str, start: float) -> None:
    panel, place = rows.panel, rows.places[case]
    if not case.speed:
        text = f"{case.status}: {case['reason'] or words.duration(case.seconds) + ' a pass'}"
        panel.text(0.008, place, words.shorten(text, rows.letters), size=9, va="center",
                   in_layout=False, color=chart.RED if case.failed else chart.GREY,
                   transform=panel.get_yaxis_transform())
        return
    if start:
        panel.plot(case.speed, place, "o", color=colour, markersize=8, zorder=3)
    else:
        panel.barh(place, case.speed, height=0.7, color=colour)
    if case.interval:
        rows.interval(case, *case.interval, chart.INK)
    rows.note(case, words.figure(case.speed) + (f"  {case.status}" if case.failed else ""),
              chart.RED if case.failed else chart.INK)


def _draw_bars(rows: layout.Rows, colours: Dict[Case, str]) -> None:
    cases = rows.matrix.cases
    speeds = [case.speed for case in cases if case.speed] or [1.0]
    # A bar's length means nothing on a logarithmic scale, so that has dots.
    start = min(speeds) / 2 if max(speeds) > layout.WIDE_RANGE * min(speeds) else 0.0
    rows.name_scale(chart.BANDWIDTH + (", log scale" if start else "") + (
        ", with 95% intervals" if any(case.interval for case in cases) else ""))
    rows.panel.set_xscale("log" if start else "linear")
    rows.panel.set_xlim(start, layout.top_speed(cases) * (1.3 if start else 1.03))
    layout.plain_ticks(rows.panel.xaxis, bool(start))
    for case in cases:
        _draw_bar(rows, case, colours[case], start)


def _draw_bandwidth(matrix: Matrix) -> Drawing:
    coloured = matrix.split(len(chart.COLOURS) - 1, matrix.choices, matrix.axes)
    by_colour = group(matrix.ordered(matrix.cases, coloured), coloured)
    colours = {case: chart.look(index)[0]
               for index, cases in enumerate(by_colour.values()) for case in cases}
    figure, panels = layout.lay_out(matrix.by_kernel(), layout.kernel_titles(matrix))
    for rows in panels:
        _draw_bars(rows, colours)
    return Drawing(figure, [])


def bandwidth(matrix: Matrix) -> List[Chart]:
    """A bar for each case, where they are few enough."""
    if len(matrix.cases) > layout.MOST_ROWS or not any(case.speed for case in matrix.cases):
        return []
    caption = f"The bandwidth of a typical pass. {layout.interval_note(matrix.cases)}"
    return [Chart("bandwidth", "Bandwidth", matrix.common(), caption,
                  partial(_draw_bandwidth, matrix))]


def _phases_total(case: Case) -> float:
    return sum(case.amount(f"{phase}_s") for phase in PHASES)


def _draw_stacks(rows: layout.Rows) -> None:
    totals = [_phases_total(case) for case in rows.places]
    as_shares = max(totals) > 15 * min(totals)
    scale, unit = words.time_unit(max(totals))
    rows.name_scale("Share of the mean pass (%)" if as_shares else f"Mean time of a pass ({unit})")
    cases = list(rows.places)
    ends = [0.0] * len(cases)
    for phase, colour in PHASES.items():
        widths = [case.amount(f"{phase}_s") / (_phases_total(case) / 100 if as_shares else scale)
                  for case in cases]
        rows.panel.barh(list(rows.places.values()), widths, left=ends, height=0.7, color=colour,
                        edgecolor="white", linewidth=0.5)
        ends = [end + width for end, width in zip(ends, widths)]
    for case in cases:
        rows.note(case, words.duration(_phases_total(case)))
    rows.panel.set_xlim(0, max(ends))
    layout.plain_ticks(rows.panel.xaxis)


def _draw_phases(matrix: Matrix) -> Drawing:
    figure, panels = layout.lay_out(matrix.by_kernel(), layout.kernel_titles(matrix))
    for rows in panels:
        _draw_stacks(rows)
    return Drawing(figure, [(Patch(color=colour), phase) for phase, colour in PHASES.items()])


def phases(whole: Matrix) -> List[Chart]:
    """Where the time of a pass goes."""
    # A kernel that only transfers has no phases to show.
    cases = [case for case in whole.cases
             if case.seconds and _phases_total(case) > case.amount("transfer_s")]
    if not cases:
        return []
    matrix = layout.at_most_one_page(whole.narrowed(cases))
    caption = ("The slowest rank's phases, as means over all samples, stalls included."
               + chart.left_out(len(matrix.cases), len(cases), "cases, the largest first"))
    return [Chart("phases", "Time by phase", matrix.common(), caption,
                  partial(_draw_phases, matrix))]


def _draw_marks(panel: Axes, cases: Sequence[Case], order: List[Case]) -> None:
    times = [seconds for case in cases for _, seconds in case.samples]
    scale, unit = words.time_unit(max(times))
    crowded = len(times) > MOST_VECTOR_MARKS
    for at, case in enumerate(cases):
        colour, marker = chart.look(order.index(case))
        shift = 0.12 * (at - (len(cases) - 1) / 2)
        panel.plot([number + shift for number, _ in case.samples],
                   [seconds / scale for _, seconds in case.samples], marker, color=colour,
                   alpha=0.85, markersize=2 if crowded else 5.5, rasterized=crowded)
        panel.axhline(case.seconds / scale, color=colour, linewidth=1, linestyle="--")
    wide = max(times) > layout.WIDE_RANGE * min(times)
    panel.set_yscale("log" if wide else "linear")
    panel.set_ylim(min(times) / scale / 1.5 if wide else 0, max(times) / scale * 1.15)
    panel.set_ylabel(f"Time of a pass ({unit})")
    layout.plain_ticks(panel.yaxis, wide)
    panel.set_xlim(0.5, max(case.amount("rounds") for case in cases) + 0.5)
    panel.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))


def _draw_samples(matrix: Matrix) -> Drawing:
    figure, panels = layout.panel_grid(layout.kernel_titles(matrix), "Round", "")
    for panel, part in zip(panels, matrix.by_kernel()):
        _draw_marks(panel, part.cases, matrix.cases)
    legend: chart.Legend = [
        (chart.symbol(*chart.look(index)), matrix.name(case, matrix.axes) or "sample")
        for index, case in enumerate(matrix.cases)]
    return Drawing(figure, [*legend, (chart.symbol(chart.GREY, "", "--"), "typical pass")])


def samples(whole: Matrix) -> List[Chart]:
    """Every timed sample of a small run, which shows its noise and its stalls."""
    cases = [case for case in whole.cases if case.seconds and len(case.samples) > 1]
    if not cases or len(whole.cases) > len(chart.COLOURS):
        return []
    matrix = whole.narrowed(cases)
    caption = "A mark for each timed sample. Each round is a launch of its own."
    return [Chart("samples", "Samples by round", matrix.common(), caption,
                  partial(_draw_samples, matrix))]


def _status_cell(workload_axes: List[str], best: Dict[Key, float], case: Case) -> layout.Cell:
    if case.failed:
        return layout.Cell(words.shorten(case.status, 10), chart.RED, "white")
    if case["hazard"] and case.status == "ok":
        return layout.Cell("ok", _SHADES[0][1])
    if not case.speed:
        return (layout.Cell(words.duration(case.seconds), "white") if case.seconds
                else layout.Cell(case.status, chart.PALE, chart.GREY))
    share = case.speed / best[case.key(workload_axes)]
    return layout.Cell(words.figure(case.speed),
                       next(fill for least, fill in _SHADES if share >= least))


def status(matrix: Matrix) -> List[Chart]:
    """Every case at a glance: its bandwidth, or what became of it."""
    if len(matrix.cases) == 1 and matrix.cases[0].seconds:
        return []
    workload_axes = without(matrix.axes, matrix.choices)
    best = {key: max(0.0 if case.failed else case.speed for case in cases)
            for key, cases in group(matrix.cases, workload_axes).items()}
    timed = any(best.values())
    keys = {**(_RIVAL_KEYS if matrix.choices and timed else {_SHADES[0][1]: "ok"}), **_KEYS}
    caption = ("Shades set a case against the highest figure for the same kernel and array. Only "
               "the answers say which differences are real." if timed else "")
    return layout.grid_charts(layout.Grid(matrix, partial(_status_cell, workload_axes, best), keys),
                              "status", f"Status {'and bandwidth (MiB/s) ' * timed}of each case",
                              matrix.common(), caption)
