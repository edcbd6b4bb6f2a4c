"""A against B: a row with its interval for each pair, or a grid where pairs are many."""
from functools import partial
from typing import List, Sequence

from .. import chart, words
from ..chart import Chart, Drawing
from ..matrix import Matrix, elements, values, without
from ..results import RUN, Case, Comparison, Results
from . import layout

MOST_COMPARISONS = 6
_COLOURS = {"faster": chart.BLUE, "slower": chart.ORANGE, "same": chart.GREEN,
            "unclear": chart.GREY}
_FILLS = {"faster": "#8FC3E4", "slower": "#F5CF7A", "same": "#BFE6DB", "unclear": "#F0F2F4",
          "failed": chart.RED}
_MEANINGS = {"same": "same, within 5%", "failed": "a side failed"}


def _times(pair: Case) -> str:
    speedup = pair.amount("speedup")
    return f"{speedup:.2f}×" if 0.1 <= speedup < 10 else f"{words.figure(speedup)}×"


def _failure(pair: Case) -> str:
    if pair.status == pair["baseline_status"]:
        return f"both: {pair.status}"
    return pair.status if pair.failed else f"baseline: {pair['baseline_status']}"


def _draw_pair(rows: layout.Rows, pair: Case) -> None:
    place, verdict = rows.places[pair], pair["verdict"]
    if verdict not in _COLOURS or not pair.amount("speedup"):
        rows.note(pair, _failure(pair) if verdict == "failed" else verdict, chart.RED)
        return
    colour = _COLOURS[verdict]
    if pair.amount("speedup_lo"):
        rows.interval(pair, pair.amount("speedup_lo"), pair.amount("speedup_hi"), colour)
    rows.panel.plot(pair.amount("speedup"), place, "o", color=colour, markersize=7,
                    markerfacecolor="white" if verdict == "unclear" else colour)
    rows.note(pair, f"{_times(pair)}  {verdict}",
              chart.GREY if verdict == "unclear" else chart.INK)


def _draw(matrix: Matrix, baseline: str) -> Drawing:
    intervals = any(pair.amount("speedup_lo") for pair in matrix.cases)
    rows = layout.lay_out(matrix, f"Speed relative to {baseline} (×, log scale)"
                          + (", with 95% intervals" if intervals else ""))
    points, lows, highs = ([1.0, *(pair.amount(column) or 1.0 for pair in matrix.cases)]
                           for column in ("speedup", "speedup_lo", "speedup_hi"))
    panel = rows.panel
    panel.axvline(1, color=chart.INK, linewidth=1, zorder=1)
    panel.spines["left"].set_visible(False)
    panel.set_xscale("log")
    panel.set_xlim(min(0.68, max(min(lows + points) / 1.1, min(points) / 2)),
                   max(1.55, min(max(highs + points) * 1.1, max(points) * 2)))
    layout.plain_ticks(panel.xaxis, True)
    for pair in matrix.cases:
        _draw_pair(rows, pair)
    return Drawing(rows.figure, [])


def _cell(pair: Case) -> layout.Cell:
    verdict = pair["verdict"]
    if verdict == "failed":
        return layout.Cell(pair.status if pair.failed else "baseline", chart.RED, "white")
    return layout.Cell(_times(pair) if pair.amount("speedup") else verdict,
                       _FILLS.get(verdict, chart.PALE),
                       chart.GREY if verdict == "unclear" else chart.INK)


def _charts_of(whole: Matrix, comparison: Comparison) -> List[Chart]:
    matrix, axis = whole.narrowed(comparison.pairs), comparison.axis
    name = comparison.figure
    rivals = values(matrix.cases, axis)
    baseline = whole.term(axis, comparison.baseline or "none")
    title = (f"Speed-up of {whole.term(axis, rivals[0])} over {baseline}"
             if len(rivals) == 1 and all(pair[axis] for pair in matrix.cases)
             else f"Speed-up over {baseline}, by {axis}")
    title += f" in {comparison.run}" if comparison.run else ""
    caption = f"The cases of a pair differ only in {axis}. Above 1 is faster than {baseline}."
    subtitle = matrix.common(but=axis)
    if len(matrix.cases) <= layout.MOST_ROWS:
        return [Chart(name, title, subtitle, caption, partial(_draw, matrix, baseline))]
    keys = {fill: _MEANINGS.get(verdict, verdict) for verdict, fill in _FILLS.items()}
    return layout.grid_charts(layout.Grid(matrix, _cell, keys), name, title, subtitle, caption)


def worth_showing(results: Results) -> List[Comparison]:
    """Those between runs, then each run's own, the most telling first. Counts have their curves."""
    chosen = [found for found in results.comparisons if found.axis == RUN]
    for run in results.runs:
        matrix = Matrix(results.parameters, run.cases)
        others = [axis for axis in without(matrix.axes, matrix.choices)
                  if not all(map(elements, values(matrix.cases, axis)))]
        chosen += [found for axis in matrix.choices + others for found in results.comparisons
                   if found.axis == axis and found.pairs[0][RUN] == run.name]
    return chosen[:MOST_COMPARISONS]


def charts(matrix: Matrix, comparisons: Sequence[Comparison]) -> List[Chart]:
    return [found for comparison in comparisons for found in _charts_of(matrix, comparison)]
