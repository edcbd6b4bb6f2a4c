"""Memory, handles and time against iteration, from series.csv."""
from functools import partial
from typing import Dict, List, Sequence, Tuple

from .. import chart, words
from ..chart import Axes, Chart, Drawing
from ..matrix import Matrix
from ..results import Case, Row
from . import layout

CASES_ON_A_PAGE = 4
MOST_PAGES = 3
# Column: name, colour, line style.
_MEMORY = {"heap_bytes": ("heap in use", chart.BLUE, "-"),
           "rss_bytes": ("resident memory", chart.ORANGE, "--")}
_HANDLES = {"hdf5_ids": ("HDF5 ids", chart.PINK, "-"),
            "open_fds": ("file descriptors", chart.GREEN, "--")}

Points = List[Tuple[float, float]]


def _points(rows: Sequence[Row], column: str) -> Points:
    return sorted((row["iteration"], row[column]) for row in rows
                  if "iteration" in row and column in row)


def _change(rows: Sequence[Row], column: str) -> Points:
    points = _points(rows, column)
    return [(x, y - points[0][1]) for x, y in points]


def _worst(case: Case, column: str) -> Points:
    """The change in the last round, which is the one that failed, on the rank that grew most."""
    last = max(row.get("round", 0) for row in case.series)
    ranks: Dict[int, List[Row]] = {}
    for row in case.series:
        if row.get("round", 0) == last:
            ranks.setdefault(row.get("rank", 0), []).append(row)
    if column == "iteration_s":
        times = [[point for point in _points(rows, column) if point[1] > 0]
                 for rows in ranks.values()]
        return max(times, key=lambda points: sum(y for _, y in points))
    return max((_change(rows, column) for rows in ranks.values()),
               key=lambda points: points[-1][1] if points else 0)


def _plot(panel: Axes, points: Points, scale: float, colour: str, **style: object) -> None:
    panel.plot([x for x, _ in points], [y / scale for _, y in points], color=colour,
               marker="o" if len(points) == 1 else "", **style)


def _draw_changes(panel: Axes, case: Case, memory: bool) -> None:
    columns = _MEMORY if memory else _HANDLES
    lines = {column: _worst(case, column) for column in columns}
    changes = [0.0, *(y for points in lines.values() for _, y in points)]
    # A least range keeps a few stray bytes from looking like a leak.
    reach = max(64 * 1024 if memory else 5, max(changes), -min(changes))
    scale, unit = words.byte_unit(reach) if memory else (1.0, "")
    for column, (_, colour, style) in columns.items():
        _plot(panel, lines[column], scale, colour, linestyle=style)
    panel.set_ylim((min(changes) - 0.05 * reach) / scale, 1.05 * reach / scale)
    panel.set_ylabel(f"Memory growth ({unit})" if memory else "Handles gained")


def _draw_time(panel: Axes, case: Case) -> None:
    points = _worst(case, "iteration_s")
    slowest = max((y for _, y in points), default=1.0)
    scale, unit = words.time_unit(slowest)
    # A reading is the mean since the one before it.
    _plot(panel, points, scale, chart.INK, drawstyle="steps-pre", linewidth=1.2)
    panel.set_ylim(0, 1.1 * slowest / scale)
    panel.set_ylabel(f"Time of a pass ({unit})")


def _verdict(case: Case) -> str:
    growth = case.amount("growth_bytes_per_iter")
    return case.status + (f", {words.size(growth)} an iteration" if growth else "")


def _draw(matrix: Matrix, cases: Sequence[Case]) -> Drawing:
    handles = any(y for case in cases for column in _HANDLES for _, y in _worst(case, column))
    kinds = 3 if handles else 2
    columns = 1 if chart.is_narrow() else kinds
    rows = len(cases) * kinds // columns
    figure = chart.new_figure(chart.WIDE, 0.7 + (2.0 if chart.is_narrow() else 2.3) * rows)
    panels: Axes = figure.subplots(rows, columns, squeeze=False)
    grid = panels.reshape(len(cases), kinds)
    for row, case in zip(grid, cases):
        _draw_changes(row[0], case, memory=True)
        if handles:
            _draw_changes(row[1], case, memory=False)
        _draw_time(row[-1], case)
        name = words.shorten(matrix.name(case, matrix.axes), 70)
        title = ": ".join(filter(None, (name, _verdict(case))))
        row[0].set_title(words.wrap(title, int(9 * chart.room())), y=1.03,
                         color=chart.RED if case.failed else chart.INK)
        for panel in row:
            panel.set_xlim(0, max([1.0, *(x for x, _ in _worst(case, "heap_bytes"))]))
            panel.set_xlabel("Iteration" if case is cases[-1] or columns == 1 else "")
            panel.grid(axis="y")
            layout.plain_ticks(panel.xaxis)
            layout.plain_ticks(panel.yaxis)
    keys = [*_MEMORY.values(), *(_HANDLES.values() if handles else ())]
    return Drawing(figure, [(chart.symbol(colour, "", style), name)
                            for name, colour, style in keys])


def charts(whole: Matrix) -> List[Chart]:
    every = sorted((case for case in whole.cases if case.series),
                   key=lambda case: (not case.failed, "slowdown" not in case.warnings))
    shown = every[:CASES_ON_A_PAGE * MOST_PAGES]
    if not shown:
        return []
    matrix = whole.narrowed(every)
    caption = ("Each line is the worst rank's, in the case's last round. Growth counts from the "
               "first reading; growth that levels off is no leak."
               + chart.left_out(len(shown), len(every), "cases, failures and slowdowns first"))
    return chart.numbered([
        Chart("iterations", "Memory and time against iteration", matrix.common(), caption,
              partial(_draw, matrix, page))
        for page in chart.pages(shown, CASES_ON_A_PAGE)])
