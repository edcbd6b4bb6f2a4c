"""The rows of `bench history` as a picture: each case over many runs."""
import math
from functools import partial
from typing import List, Sequence

from .. import chart, words
from ..chart import Axes, Chart, Drawing
from ..matrix import Matrix, group
from ..results import RUN, Case, History, Run
from . import layout

MOST_PAGES = 2
GUTTER = 0.12
_MARKS = {"slower": (chart.RED, "v"), "faster": (chart.GREEN, "^"), "fixed": (chart.GREEN, "P")}


def _labels(runs: Sequence[Run]) -> List[str]:
    """The days, where those tell the runs apart."""
    days = [run.started[:10] for run in runs]
    if all(days) and len(set(days)) == len(days):
        return days
    return [words.shorten(run.name, 12) for run in runs]


def _draw_case(panel: Axes, rows: Sequence[Case], runs: Sequence[Run], room: int) -> None:
    by_run = {row[RUN]: row for row in rows}
    entries = [by_run.get(run.name) for run in runs]
    panel.plot([row.amount("mib_s") or math.nan if row else math.nan for row in entries], "o-",
               color=chart.BLUE, markersize=3.5, linewidth=1.4, gid="line-0")
    panel.set_ylim(0, 1.2 * (max(row.amount("mib_s") for row in rows) or 1))
    layout.plain_ticks(panel.yaxis)
    labels = _labels(runs)
    for place, row in enumerate(entries):
        if row and row["change"] in _MARKS:
            colour, marker = _MARKS[row["change"]]
            panel.plot(place, row.amount("mib_s"), marker, color=colour, markersize=10, zorder=3)
        if row and row.failed:
            panel.plot(place, GUTTER / 2, "X", color=chart.RED, markersize=7,
                       transform=panel.get_xaxis_transform())
    if any(row.failed for row in rows):
        layout.add_gutter(panel, GUTTER)
    ticks = range(len(runs) - 1, -1, -math.ceil(len(runs) / room))
    panel.set_xticks(ticks, [labels[tick] for tick in ticks])
    panel.set_xlim(-0.5, len(runs) - 0.5)


def _draw(history: History, matrix: Matrix, page: Sequence[List[Case]]) -> Drawing:
    figure, panels = layout.panel_grid([matrix.name(rows[0], matrix.axes) for rows in page], "Run",
                                       chart.BANDWIDTH)
    for panel, rows in zip(panels, page):
        _draw_case(panel, rows, history.runs,
                   3 if chart.is_narrow() else {1: 7, 2: 4}.get(len(page), 2))
    everyone = [row for rows in page for row in rows]
    legend: chart.Legend = [
        (chart.symbol(*look), change if change == "fixed" else f"got {change}")
        for change, look in _MARKS.items() if any(row["change"] == change for row in everyone)]
    if any(row.failed for row in everyone):
        legend.append((chart.symbol(chart.RED, "X"), "failed"))
    return Drawing(figure, legend)


def charts(whole: Matrix, history: History) -> List[Chart]:
    every = [rows for rows in group(history.rows, ["case"]).values()
             if any(row.amount("mib_s") for row in rows)]
    every.sort(key=lambda rows: not any(row["change"] for row in rows))
    shown = every[:MOST_PAGES * layout.MOST_PANELS]
    matrix = Matrix([each for each in whole.parameters.values() if each.name != RUN],
                    [rows[0] for rows in shown])
    caption = (f"All {len(history.runs)} runs, the oldest on the left. A mark shows where a case "
               "changed by more than its usual drift."
               + chart.left_out(len(shown), len(every), "cases, those that changed first"))
    return chart.numbered([
        Chart("trend", "Bandwidth from run to run", matrix.common(), caption,
              partial(_draw, history, matrix, page))
        for page in chart.pages(shown, layout.MOST_PANELS)])
