"""A table of coloured cells, one for each case: it holds hundreds where rows cannot."""
import math
from dataclasses import dataclass
from functools import partial
from typing import Callable, Dict, List, Sequence, Tuple

from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from .. import chart, words
from ..chart import Axes, Chart, Drawing
from ..matrix import Key, Matrix, group, without
from ..results import Case

MOST_COLUMNS = 16
MOST_ROWS = 42
MOST_PAGES = 3


@dataclass
class Cell:
    text: str
    fill: str
    ink: str = chart.INK


@dataclass
class Grid:
    matrix: Matrix
    cell: Callable[[Case], Cell]
    keys: Dict[str, str]  # the legend: a fill and its meaning


def _column_axes(matrix: Matrix) -> List[str]:
    """Adds the axis that saves most rows, until the table is wide or mostly holes."""
    def shape(axes: Sequence[str]) -> Tuple[int, int]:
        return len(group(matrix.cases, without(matrix.axes, axes))), len(group(matrix.cases, axes))

    def cost(axes: Sequence[str]) -> float:
        rows, columns = shape(axes)
        if columns > MOST_COLUMNS:
            return math.inf
        return (rows + 1.5 * columns) * math.pow(rows * columns / len(matrix.cases), 0.3)

    taken: List[str] = []
    # Rivals side by side read best, so they are tried first.
    for candidates in (matrix.choices, matrix.axes):
        while True:
            best = min([taken, *([*taken, axis] for axis in without(candidates, taken))], key=cost)
            if best == taken:
                break
            taken = best
    if matrix.choices and cost(matrix.choices) <= 1.2 * cost(taken):
        taken = matrix.choices
    return [axis for axis in matrix.axes if axis in taken]


def _heading(matrix: Matrix, case: Case, axes: Sequence[str]) -> str:
    lines = [words.wrap(term.replace("=", "= ") if len(term) > 14 else term, 16)
             for term in matrix.terms(case, axes)]
    return "\n".join(lines) or matrix.name(case, axes)


def _fill(panel: Axes, cells: Dict[Tuple[int, int], Cell]) -> None:
    panel.add_collection(PolyCollection(
        [[(x - 0.5, y - 0.5), (x + 0.5, y - 0.5), (x + 0.5, y + 0.5), (x - 0.5, y + 0.5)]
         for x, y in cells],
        facecolors=[cell.fill for cell in cells.values()], edgecolors="white", linewidths=1.5))
    for (x, y), cell in cells.items():
        panel.text(x, y, cell.text, color=cell.ink, size=9, ha="center", va="center_baseline",
                   in_layout=False)


def _draw(grid: Grid, column_axes: Sequence[str], rows: Sequence[List[Case]]) -> Drawing:
    matrix = grid.matrix
    everyone = matrix.ordered([case for row in rows for case in row], column_axes)
    columns = group(everyone, column_axes)
    places: Dict[Key, int] = {key: place for place, key in enumerate(columns)}
    headings = [_heading(matrix, cases[0], column_axes) for cases in columns.values()]
    labels = [words.shorten(matrix.name(row[0], without(matrix.axes, column_axes)), 80)
              for row in rows]
    # Room for three columns keeps a lone one from filling the width.
    slots = max(len(columns), 3)
    column_width = max(0.72, chart.inches(headings) + 0.15)
    figure = chart.new_figure(
        max(7.5, 0.5 + chart.inches(labels) + slots * column_width),
        0.4 + 0.16 * max(heading.count("\n") + 1 for heading in headings)
        + len(rows) * (0.4 if len(rows) < 12 else 0.26))
    panel = figure.add_subplot()
    cells = {(places[case.key(column_axes)], y): grid.cell(case)
             for y, row in enumerate(rows) for case in row}
    _fill(panel, cells)
    panel.set_xticks(range(len(columns)), headings)
    panel.set_yticks(range(len(rows)), labels)
    panel.set(xlim=(-0.5, slots - 0.5), ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    panel.tick_params(length=0, labeltop=True, labelbottom=False)
    fills = {cell.fill for cell in cells.values()}
    return Drawing(figure, [(Patch(color=fill), meaning) for fill, meaning in grid.keys.items()
                            if fill in fills])


def charts(grid: Grid, name: str, title: str, subtitle: str, caption: str) -> List[Chart]:
    matrix = grid.matrix
    column_axes = _column_axes(matrix)
    row_axes = without(matrix.axes, column_axes)
    every = list(group(matrix.ordered(matrix.cases, row_axes), row_axes).values())
    failures_first = sorted(range(len(every)), key=lambda at: not any(
        case.failed for case in every[at]))
    shown = [every[at] for at in sorted(failures_first[:MOST_ROWS * MOST_PAGES])]
    caption += chart.left_out(len(shown), len(every), "rows, failures first")
    return chart.numbered([
        Chart(name, title, subtitle, caption, partial(_draw, grid, column_axes, page))
        for page in chart.pages(shown, MOST_ROWS)])
