"""What the figures share: panels and their scales, and a labelled row or a cell for each case."""
import math
from dataclasses import dataclass
from functools import partial
from typing import Callable, Dict, List, Sequence, Tuple

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from .. import chart, words
from ..chart import GREY, Axes, Chart, Drawing, Legend, new_figure, symbol
from ..matrix import Key, Matrix, group, values, without
from ..results import Case

MOST_ROWS = 32
MOST_PANELS = 12
# Beyond this ratio, a linear scale flattens the small values.
WIDE_RANGE = 40
# The ticks in each decade of a logarithmic scale that spans more than a ratio.
_LOG_STEPS = [(5000, [1.0]), (200, [1.0, 3.0]), (5, [1.0, 2.0, 5.0])]
_FINEST_STEPS = [1, 1.5, 2, 3, 5, 7]
LEAST_CELL_INCHES = 0.68
MOST_GRID_ROWS = 42
MOST_GRID_PAGES = 3


def panel_grid(titles: Sequence[str], x_label: str, y_label: str) -> Tuple[Figure, List[Axes]]:
    count = len(titles)
    columns = 1 if chart.is_narrow() else 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    width = min(8.0 if count == 1 else chart.WIDE, chart.room())
    figure = new_figure(width, 4.0 if count <= 2 and not chart.is_narrow() else 0.6 + 2.4 * rows)
    grid = figure.add_gridspec(rows, columns)
    panels: List[Axes] = [figure.add_subplot(grid[divmod(at, columns)]) for at in range(count)]
    for at, (panel, title) in enumerate(zip(panels, titles)):
        panel.set_title(words.wrap(title, int(width / columns * 8.6)), y=1)
        panel.set_xlabel(x_label if at + columns >= count or columns == 1 else "")
        panel.set_ylabel(y_label if at % columns == 0 else "")
        panel.grid(axis="y")
    return figure, panels


def plain_ticks(axis: Axes, logarithmic: bool = False) -> None:
    """Call it once the limits are set."""
    crowded = chart.is_narrow() and axis.axis_name == "x"
    if logarithmic:
        low, high = sorted(axis.get_view_interval())
        reach = (high / low) ** (1.7 if crowded else 1)
        steps = next((steps for span, steps in _LOG_STEPS if reach > span), _FINEST_STEPS)
        axis.set_major_locator(LogLocator(subs=steps, numticks=12))
    else:
        axis.set_major_locator(MaxNLocator(4 if crowded else 6, steps=[1, 2, 2.5, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: words.figure(round(value, 9))))


def top_speed(cases: Sequence[Case]) -> float:
    """Where a bandwidth scale ends. The vast interval of a short run may leave the panel."""
    fastest = max(case.speed for case in cases)
    reach = max(case.interval[1] if case.interval else case.speed for case in cases)
    return min(reach, 1.5 * fastest) or 1.0


def scale_bandwidth(grid: Sequence[Axes], page: Sequence[Sequence[Case]]) -> None:
    for kernel in {cases[0]["kernel"] for cases in page}:
        places = [at for at, cases in enumerate(page) if cases[0]["kernel"] == kernel]
        _scale_together([grid[at] for at in places], [page[at] for at in places])


def _scale_together(grid: Sequence[Axes], page: Sequence[Sequence[Case]]) -> None:
    """The panels share one scale, or none do where that would squash one."""
    everyone = [case for cases in page for case in cases if case.speed]
    speeds = [found for found in ([case.speed for case in cases if case.speed] for cases in page)
              if found]
    logarithmic = any(max(found) > WIDE_RANGE * min(found) for found in speeds)
    tops = [max(found) for found in speeds]
    shared = bool(tops) and max(tops) <= 8 * min(tops)
    for panel, cases in zip(grid, page):
        if logarithmic:
            panel.set_yscale("log")
            panel.set_ylim(min(case.speed for case in everyone) / 1.5, top_speed(everyone) * 1.3)
            panel.set_ylabel("Bandwidth (MiB/s), log")
        else:
            panel.set_ylim(0, 1.06 * top_speed(everyone if shared else cases))
        plain_ticks(panel.yaxis, logarithmic)


def whiskers(panel: Axes, places: Sequence[float], cases: Sequence[Case], colour: str) -> None:
    """Vast intervals are faint, or those of a short run would bury its points."""
    spans = [(place, *case.interval) for place, case in zip(places, cases) if case.interval]
    panel.add_collection(LineCollection(
        [[(place, low), (place, high)] for place, low, high in spans], linewidths=1.2,
        colors=[to_rgba(colour, 0.65 if high < 4 * low else 0.22) for _, low, high in spans]),
        autolim=False)


def add_gutter(panel: Axes, share: float) -> None:
    """A strip under the scale, for marks that are no measurements. `share` is of the panel."""
    low, high = panel.get_ylim()
    panel.set_yticks([tick for tick in panel.get_yticks() if low <= tick <= high])
    more = share / (1 - share)
    logarithmic = panel.get_yscale() == "log"
    bottom = low * (low / high) ** more if logarithmic else low - (high - low) * more
    panel.axhspan(bottom, low, color="#F3F5F7", linewidth=0, zorder=0)
    panel.set_ylim(bottom, high)


def interval_key(cases: Sequence[Case]) -> Legend:
    return [(symbol(GREY, "|"), "95% interval")] if any(case.interval for case in cases) else []


def largest(groups: List[List[Case]], most: int) -> List[List[Case]]:
    """At most `most` groups, in their order: those with failures, then those with most data."""
    ranked = sorted(groups, reverse=True, key=lambda cases: (
        any(case.failed for case in cases), max(case.amount("bytes") for case in cases)))
    return [cases for cases in groups if cases in ranked[:most]]


def interval_note(cases: Sequence[Case]) -> str:
    if any(case.interval for case in cases):
        return "Whiskers are 95% intervals."
    return "There were too few rounds for intervals."


@dataclass
class Rows:
    """A panel with a labelled row for each case, under a heading for each workload."""

    matrix: Matrix
    panel: Axes
    places: Dict[Case, float]
    letters: int  # that fit from the panel's left edge to the figure's right one

    def name_scale(self, text: str) -> None:
        self.panel.set_xlabel(words.wrap(text, 38 if chart.is_narrow() else 70))

    def note(self, case: Case, text: str, colour: str = chart.INK) -> None:
        """Writes in a column to the right of the panel."""
        self.panel.text(1.03, self.places[case],
                        words.wrap(text, 23) if chart.is_narrow() else text, color=colour, size=9,
                        va="center", linespacing=1, transform=self.panel.get_yaxis_transform())

    def interval(self, case: Case, low: float, high: float, colour: str) -> None:
        """An arrow ends one that leaves the panel, so set the limits first."""
        left, right = self.panel.get_xlim()
        self.panel.hlines(self.places[case], low, high, color=colour, linewidth=1.4)
        for cut, edge, arrow in ((low < left, left, "<"), (high > right, right, ">")):
            if cut:
                self.panel.plot(edge, self.places[case], arrow, color=colour, clip_on=False,
                                in_layout=False)


def workloads(matrix: Matrix) -> Tuple[List[str], List[List[Case]]]:
    """The axes that name a row, and the cases under each heading."""
    headings = without(matrix.axes, matrix.choices)
    groups = group(matrix.ordered(matrix.cases, headings), headings)
    # Headings over one or two rows each would only make the figure taller.
    if len(groups) > len(matrix.cases) * (0.7 if len(matrix.cases) <= 16 else 0.4):
        return matrix.axes, [matrix.cases]
    return without(matrix.axes, headings), list(groups.values())


def _labels(matrix: Matrix) -> Dict[Case, str]:
    row_axes, _ = workloads(matrix)
    return {case: words.shorten(matrix.name(case, row_axes) or matrix.title(case), 70)
            for case in matrix.cases}


def _places(matrix: Matrix, pitch: float) -> Tuple[Dict[Case, float], Dict[float, str]]:
    """Where each case stands, and the headings between them."""
    row_axes, groups = workloads(matrix)
    places: Dict[Case, float] = {}
    headings: Dict[float, str] = {}
    place = 0.0
    for cases in groups:
        if len(groups) > 1:
            headings[place + 0.3] = matrix.name(cases[0], without(matrix.axes, row_axes))
            place += 1.2
        places.update({case: place + (at + 1) * pitch - 1 for at, case in enumerate(cases)})
        place += len(cases) * pitch
    return places, headings


def _write_across(panel: Axes, place: float, text: str, **style: object) -> None:
    panel.text(0.008, place, text, va="center", transform=panel.get_yaxis_transform(), zorder=5,
               in_layout=False, bbox={"facecolor": "white", "edgecolor": "none", "pad": 1}, **style)


def lay_out(parts: Sequence[Matrix], titles: Sequence[str]) -> Tuple[Figure, List[Rows]]:
    """A panel for each part, one above the other. On a phone, a label stands above its row."""
    labels = [_labels(part) for part in parts]
    above = chart.is_narrow()
    placed = [_places(part, 2 if above else 1) for part in parts]
    heights = [max(places.values()) + 1 for places, _ in placed]
    beside = 0 if above else max(chart.inches(each.values()) for each in labels)
    width = min(chart.room(), max(8.0, 6.5 + beside))
    letters = int((width - beside - 0.4) * chart.LETTERS_AN_INCH)
    figure = new_figure(width, len(parts) * (0.8 + 0.2 * any(titles) + 0.2 * above)
                        + sum(heights) * (0.42 if sum(heights) < 9 and not above else 0.24))
    grid = figure.add_gridspec(len(parts), 1, height_ratios=[height + 0.4 for height in heights])
    found = []
    for at, (places, headings) in enumerate(placed):
        panel = figure.add_subplot(grid[at])
        panel.set_title(words.wrap(titles[at], letters * 3 // 4) if titles else "", y=1)
        panel.set_yticks([] if above else list(places.values()),
                         [] if above else [labels[at][case] for case in places])
        panel.set_ylim(heights[at] - 0.3, -0.7)
        panel.tick_params(axis="y", length=0, pad=6)
        panel.grid(axis="x")
        if above:
            panel.add_collection(LineCollection(
                [[(0, place + 0.55), (2, place + 0.55)] for place in list(places.values())[:-1]],
                colors=chart.PALE, linewidths=0.8, transform=panel.get_yaxis_transform(),
                clip_on=False, in_layout=False), autolim=False)
        for case, place in places.items() if above else ():
            _write_across(panel, place - 0.9, words.shorten(labels[at][case], letters), size=9)
        for place, heading in headings.items():
            _write_across(panel, place, words.shorten(heading, letters * 5 // 6), weight="bold",
                          size=9.5)
        found.append(Rows(parts[at], panel, places, letters))
    return figure, found


def kernel_titles(whole: Matrix) -> List[str]:
    """For the parts of `by_kernel`: what only their own cases share."""
    parts = whole.by_kernel()
    shared = [[axis for axis in whole.axes if len(group(part.cases, [axis])) == 1]
              for part in parts]
    return [words.sentence(whole.name(part.cases[0], axes)) if len(parts) > 1 else ""
            for part, axes in zip(parts, shared)]


def at_most_one_page(matrix: Matrix) -> Matrix:
    """Whole workloads, the largest first, while they fit."""
    _, groups = workloads(matrix)
    by_size = sorted(groups, key=lambda cases: -max(case.amount("bytes") for case in cases))
    kept = set(sorted(by_size[0], key=lambda case: -case.amount("bytes"))[:MOST_ROWS])
    for cases in by_size[1:]:
        if len(kept) + len(cases) > MOST_ROWS:
            break
        kept.update(cases)
    return matrix.narrowed([case for case in matrix.cases if case in kept])


@dataclass
class Cell:
    text: str
    fill: str
    ink: str = chart.INK


@dataclass
class Grid:
    """A table of coloured cells, one for each case: it holds hundreds where rows cannot."""

    matrix: Matrix
    cell: Callable[[Case], Cell]
    keys: Dict[str, str]  # the legend: a fill and its meaning


def _as_heading(term: str) -> str:
    return words.wrap(term, 12)


def _column_axes(matrix: Matrix, room: float) -> List[str]:
    """Adds the axis that saves most rows, until the table is wide or mostly holes."""
    terms = {axis: [matrix.term(axis, value) for value in values(matrix.cases, axis)]
             for axis in matrix.axes}
    as_heading = {axis: chart.inches(map(_as_heading, terms[axis])) + 0.15 for axis in terms}
    # On a phone, a label that has no room beside its row stands above it.
    as_label = {axis: (room > chart.NARROW) * (chart.inches(terms[axis]) + 0.1) for axis in terms}

    def shape(axes: Sequence[str]) -> Tuple[int, int]:
        return len(group(matrix.cases, without(matrix.axes, axes))), len(group(matrix.cases, axes))

    def cost(axes: Sequence[str]) -> float:
        rows, columns = shape(axes)
        cells = columns * max([LEAST_CELL_INCHES, *(as_heading[axis] for axis in axes)])
        labels = min(sum(as_label[axis] for axis in without(matrix.axes, axes)), 4.0)
        if cells + labels > room - 0.4:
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
    return "\n".join(map(_as_heading, matrix.terms(case, axes))) or matrix.name(case, axes)


def _fill(panel: Axes, cells: Dict[Tuple[int, float], Cell]) -> None:
    panel.add_collection(PolyCollection(
        [[(x - 0.5, y - 0.5), (x + 0.5, y - 0.5), (x + 0.5, y + 0.5), (x - 0.5, y + 0.5)]
         for x, y in cells],
        facecolors=[cell.fill for cell in cells.values()], edgecolors="white", linewidths=1.5))
    panel.add_artist(chart.Texts([(x, y, cell.text, cell.ink) for (x, y), cell in cells.items()],
                                 anchor=0.5))


def _rows(matrix: Matrix, cases: Sequence[Case], column_axes: Sequence[str]) -> List[List[Case]]:
    row_axes = without(matrix.axes, column_axes)
    return list(group(matrix.ordered(cases, row_axes), row_axes).values())


def _draw_grid(grid: Grid, column_axes: Sequence[str], cases: Sequence[Case]) -> Drawing:
    matrix, room = grid.matrix, chart.room() - 0.3
    if chart.is_narrow():
        column_axes = _column_axes(matrix, chart.NARROW)
    rows = _rows(matrix, cases, column_axes)
    columns = group(matrix.ordered(cases, column_axes), column_axes)
    places: Dict[Key, int] = {key: place for place, key in enumerate(columns)}
    headings = [_heading(matrix, alike[0], column_axes) for alike in columns.values()]
    labels = [words.shorten(matrix.name(row[0], without(matrix.axes, column_axes)),
                            min(80, int(room * chart.LETTERS_AN_INCH))) for row in rows]
    column_width = max(LEAST_CELL_INCHES, chart.inches(headings) + 0.15)
    left = 0.1 + chart.inches(labels)
    above = left + len(columns) * column_width > room
    left, pitch = (0, 1.9) if above else (left, 1)
    # Room for three columns keeps a lone one from filling the width.
    slots = max(len(columns), min(3, int((room - left) / column_width)))
    top = 0.1 + 0.16 * max(heading.count("\n") + 1 for heading in headings)
    width = min(max(7.2, left + slots * column_width), room)
    row_height = 0.4 if len(rows) < 12 and not above else 0.25
    figure = new_figure(width + 0.3, 0.2 + top + len(rows) * pitch * row_height)
    panel = figure.add_subplot()
    # The labels lie inside the panel, whose unit is a cell.
    panel.set(xlim=(-0.5 - left * slots / (width - left), slots - 0.5),
              ylim=(len(rows) * pitch - 0.5, -0.5 - top / row_height))
    panel.set_axis_off()
    heights = [(at + 1) * pitch - 1 for at in range(len(rows))]
    cells = {(places[case.key(column_axes)], y): grid.cell(case)
             for y, row in zip(heights, rows) for case in row}
    _fill(panel, cells)
    panel.add_artist(chart.Texts([(-0.48 if above else -0.55, y - 0.85 * above, label, chart.INK)
                                  for y, label in zip(heights, labels)], anchor=0 if above else 1))
    for x, heading in enumerate(headings):
        panel.text(x, -0.65, heading, size=9, ha="center", va="bottom", in_layout=False)
    fills = {cell.fill for cell in cells.values()}
    return Drawing(figure, [(Patch(color=fill), meaning) for fill, meaning in grid.keys.items()
                            if fill in fills])


def grid_charts(grid: Grid, name: str, title: str, subtitle: str, caption: str) -> List[Chart]:
    matrix = grid.matrix
    column_axes = _column_axes(matrix, chart.WIDE)
    every = _rows(matrix, matrix.cases, column_axes)
    failures_first = sorted(range(len(every)), key=lambda at: not any(
        case.failed for case in every[at]))
    shown = [every[at] for at in sorted(failures_first[:MOST_GRID_ROWS * MOST_GRID_PAGES])]
    caption += chart.left_out(len(shown), len(every), "rows, failures first")
    return chart.numbered([
        Chart(name, title, subtitle, caption,
              partial(_draw_grid, grid, column_axes, [case for row in page for case in row]))
        for page in chart.pages(shown, MOST_GRID_ROWS)])
