"""A against B: a row with its interval for each pair, or a grid where pairs are many."""
from functools import partial
from typing import List, Sequence

from .. import chart, words
from ..chart import Chart, Drawing
from ..compare import Comparison
from ..job import Case
from ..sweep import Sweep, values
from . import grid, panels, rows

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


def _draw_pair(layout: rows.Rows, pair: Case) -> None:
    place, verdict = layout.places[pair], pair["verdict"]
    if verdict not in _COLOURS or not pair.amount("speedup"):
        layout.note(pair, _failure(pair) if verdict == "failed" else verdict, chart.RED)
        return
    colour = _COLOURS[verdict]
    if pair.amount("speedup_lo"):
        layout.interval(pair, pair.amount("speedup_lo"), pair.amount("speedup_hi"), colour)
    layout.panel.plot(pair.amount("speedup"), place, "o", color=colour, markersize=7,
                      markerfacecolor="white" if verdict == "unclear" else colour)
    layout.note(pair, f"{_times(pair)}  {verdict}",
                chart.GREY if verdict == "unclear" else chart.INK)


def _draw(sweep: Sweep, baseline: str) -> Drawing:
    intervals = any(pair.amount("speedup_lo") for pair in sweep.cases)
    layout = rows.lay_out(sweep, f"Speed relative to {baseline} (×, log scale)"
                          + (", with 95% intervals" if intervals else ""))
    points, lows, highs = ([1.0, *(pair.amount(column) or 1.0 for pair in sweep.cases)]
                           for column in ("speedup", "speedup_lo", "speedup_hi"))
    panel = layout.panel
    panel.axvline(1, color=chart.INK, linewidth=1, zorder=1)
    panel.spines["left"].set_visible(False)
    panel.set_xscale("log")
    panel.set_xlim(min(0.68, max(min(lows + points) / 1.1, min(points) / 2)),
                   max(1.55, min(max(highs + points) * 1.1, max(points) * 2)))
    panels.plain_ticks(panel.xaxis, True)
    for pair in sweep.cases:
        _draw_pair(layout, pair)
    return Drawing(layout.figure, [])


def _cell(pair: Case) -> grid.Cell:
    verdict = pair["verdict"]
    if verdict == "failed":
        return grid.Cell(pair.status if pair.failed else "baseline", chart.RED, "white")
    return grid.Cell(_times(pair) if pair.amount("speedup") else verdict,
                     _FILLS.get(verdict, chart.PALE),
                     chart.GREY if verdict == "unclear" else chart.INK)


def _plan_one(whole: Sweep, comparison: Comparison) -> List[Chart]:
    sweep, axis = whole.narrowed(comparison.pairs), comparison.axis
    name = comparison.figure
    rivals = values(sweep.cases, axis)
    baseline = whole.term(axis, comparison.baseline or "none")
    title = (f"Speed-up of {whole.term(axis, rivals[0])} over {baseline}"
             if len(rivals) == 1 and all(pair[axis] for pair in sweep.cases)
             else f"Speed-up over {baseline}, by {axis}")
    title += f" in {comparison.run}" if comparison.run else ""
    caption = f"The cases of a pair differ only in {axis}. Above 1 is faster than {baseline}."
    subtitle = sweep.common(but=axis)
    if len(sweep.cases) <= rows.MOST_ROWS:
        return [Chart(name, title, subtitle, caption, partial(_draw, sweep, baseline))]
    keys = {fill: _MEANINGS.get(verdict, verdict) for verdict, fill in _FILLS.items()}
    return grid.plan(grid.Grid(sweep, _cell, keys), name, title, subtitle, caption)


def plan(sweep: Sweep, comparisons: Sequence[Comparison]) -> List[Chart]:
    return [planned for comparison in comparisons for planned in _plan_one(sweep, comparison)]
