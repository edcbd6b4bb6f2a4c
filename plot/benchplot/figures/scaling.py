"""Bandwidth against ranks, size, any other count, or the compression ratio."""
import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Dict, Iterable, List, Optional, Sequence

from matplotlib.ticker import NullLocator
from matplotlib.transforms import offset_copy

from .. import chart, words
from ..chart import Axes, Chart, Drawing
from ..matrix import SIZES, Key, Matrix, elements, group, values, without
from ..results import RUN, Case
from . import layout

MOST_LINES = 6
MOST_PAGES = 2
GUTTER = 0.18


@dataclass
class Curves:
    matrix: Matrix
    axis: str
    x_label: str
    positions: Dict[Case, float]
    line_axes: List[str]
    panel_axes: List[str]

    @cached_property
    def lines(self) -> Dict[Key, List[Case]]:
        """Rare lines come last, so that the others keep their colours from figure to figure."""
        found = group(self.matrix.ordered(self.matrix.cases, self.line_axes), self.line_axes)
        most = max(map(len, found.values()))
        return dict(sorted(found.items(), key=lambda line: len(line[1]) < most / 3))

    def facets(self) -> List[List[Case]]:
        """The cases of each panel. POSIX has no `io`, so it stands beside both ompio and ROMIO."""
        own = group(self.matrix.ordered(self.matrix.cases, self.panel_axes), self.panel_axes)
        joined = {key: list(cases) for key, cases in own.items()}
        for guest in (key for key in own if "" in key):
            hosts = [key for key in joined if "" not in key and self._fits(guest, key)
                     and not group(own[guest], self.line_axes).keys()
                     & group(joined[key], self.line_axes).keys()]
            for host in hosts:
                joined[host] += own[guest]
            if hosts:
                del joined[guest]
        return list(joined.values())

    def _fits(self, guest: Key, host: Key) -> bool:
        return all(mine == theirs or not (mine or self.matrix.parameters[axis].optional)
                   for axis, mine, theirs in zip(self.panel_axes, guest, host))


def _companions(matrix: Matrix, axis: str) -> List[str]:
    """With `nodes: [1, 2, 4]` and `ranks: max`, the two grow in step and are one axis."""
    for other in ("nodes", "ranks_per_node") if axis == "ranks" else ():
        if other in matrix.axes and all(elements(case[other]) for case in matrix.cases):
            lines = group(matrix.cases, without(matrix.axes, [axis, other])).values()
            if all(len({elements(case[axis]) / elements(case[other]) for case in line}) == 1
                   for line in lines):
                return [other]
    return []


def _positions(lines: Iterable[Sequence[Case]], axis: str) -> Dict[Case, float]:
    positions: Dict[Case, float] = {}
    for line in lines:
        # A case that failed early has no bytes, so they follow from its neighbours'.
        unit = max(case.amount("bytes") / elements(case[axis]) for case in line)
        for case in line if unit or axis not in SIZES else []:
            count = elements(case[axis])
            positions[case] = (case.amount("bytes") or unit * count) if axis in SIZES else count
    return positions


def _spread(cases: Iterable[Case], positions: Dict[Case, float]) -> bool:
    return len({positions[case] for case in cases if case in positions}) > 1


def _joinable(line: Sequence[Case], curves: Curves) -> bool:
    """Two shapes of one size, or of different dimensions, are not points of one curve."""
    return (len({curves.positions[case] for case in line}) == len(line)
            and len({case[curves.axis].count("x") for case in line}) == 1)


def _draw_line(panel: Axes, line: Sequence[Case], curves: Curves, index: int, shift: float) -> None:
    colour, marker = chart.look(index)
    places = [curves.positions[case] * shift for case in line]
    # A case without a bandwidth breaks the line.
    panel.plot(places, [case.speed or math.nan for case in line], color=colour, marker=marker,
               linestyle="-" if _joinable(line, curves) else "none", zorder=3,
               markeredgecolor="white", markeredgewidth=0.5, markersize=6.5, gid=f"line-{index}")
    layout.whiskers(panel, places, line, colour)


def _mark_missing(panel: Axes, cases: Sequence[Case], curves: Curves) -> None:
    """A mark in the gutter for each failed or skipped case, and the failures' status under it."""
    lines, gutter = list(curves.lines), panel.get_xaxis_transform()
    for marks in group([case for case in cases if case.status != "ok"], [curves.axis]).values():
        place = curves.positions[marks[0]]
        for at, case in enumerate(marks):
            colour, _ = chart.look(lines.index(case.key(curves.line_axes)))
            aside = offset_copy(gutter, panel.figure, (at - (len(marks) - 1) / 2) * 0.09)
            panel.plot(place, 0.75 * GUTTER, "X" if case.failed else "o", color=colour,
                       markersize=7 if case.failed else 4.5, transform=aside, clip_on=False,
                       markerfacecolor=colour if case.failed else "white", in_layout=False)
        statuses = values([case for case in marks if case.failed], "status")
        panel.text(place, 0.01, "failed" if len(statuses) > 1 else "".join(statuses), size=9,
                   color=chart.RED, weight="bold", ha="center", va="bottom", in_layout=False,
                   transform=gutter)


def _scale_x(panel: Axes, places: Sequence[float], axis: str, room: float) -> None:
    """Ticks stand at the measured places, as far as their labels have room."""
    span = math.log(places[-1] / places[0]) or 1.0
    ticks = [places[-1]]
    for place in places[::-1]:
        if math.log(ticks[-1] / place) >= span / room:
            ticks.append(place)
    panel.set_xscale("log")
    panel.set_xlim(places[0] / math.exp(span * 0.1), places[-1] * math.exp(span * 0.1))
    panel.set_xticks(ticks, [words.size(tick) if axis in SIZES else words.figure(tick)
                             for tick in ticks])
    panel.xaxis.set_minor_locator(NullLocator())


def _draw_panel(panel: Axes, cases: Sequence[Case], curves: Curves, alone: bool) -> None:
    places = sorted({curves.positions[case] for case in cases})
    order = list(curves.lines)
    lines = group(cases, curves.line_axes)
    for at, (key, line) in enumerate(lines.items()):
        # Lines stand a little apart, so that their whiskers do not hide each other.
        shift = (places[-1] / places[0]) ** (0.012 * (at - (len(lines) - 1) / 2))
        _draw_line(panel, sorted(line, key=curves.positions.__getitem__), curves,
                   order.index(key), shift)
    _mark_missing(panel, cases, curves)
    room = (3.6 if curves.axis in SIZES else 8) * (
        1.3 if chart.is_narrow() else 2.4 if alone else 0.9)
    _scale_x(panel, places, curves.axis, room)


def _draw(curves: Curves, page: Sequence[List[Case]]) -> Drawing:
    matrix = curves.matrix
    everyone = [case for cases in page for case in cases]
    figure, grid = layout.panel_grid([matrix.name(cases[0], curves.panel_axes) for cases in page],
                                     curves.x_label, chart.BANDWIDTH)
    for panel, cases in zip(grid, page):
        _draw_panel(panel, cases, curves, len(page) == 1)
    layout.scale_bandwidth(grid, page)
    for panel in grid if any(case.status != "ok" for case in everyone) else []:
        layout.add_gutter(panel, GUTTER)
    legend: chart.Legend = [
        (chart.symbol(*chart.look(index), line="-"), matrix.name(line[0], curves.line_axes))
        for index, line in enumerate(curves.lines.values())
        if curves.line_axes and not set(line).isdisjoint(everyone)]
    legend += layout.interval_key(everyone)
    if any(case.failed for case in everyone):
        legend.append((chart.symbol(chart.GREY, "X"), "failed"))
    if any(case.status == "skipped" for case in everyone):
        legend.append((chart.symbol(chart.GREY, "o", hollow=True), "skipped"))
    return Drawing(figure, legend)


def _curves(whole: Matrix, axis: str) -> Optional[Curves]:
    companions = _companions(whole, axis)
    lines = group([case for case in whole.cases if elements(case[axis])],
                  without(whole.axes, [axis, *companions])).values()
    positions = _positions(lines, axis)
    on_curves = [case for line in lines if _spread(line, positions) for case in line]
    # Where no two cases differ in the axis alone, each is a point by itself.
    cases = on_curves or list(positions)
    if not _spread(cases, positions) or not any(case.speed for case in cases):
        return None
    matrix = whole.narrowed(cases)
    others = without(matrix.axes, [axis, *companions])
    x_label = "Size of the data" if axis in SIZES else words.sentence(
        ", in step with ".join(map(words.parameter, [axis, *companions])))

    def with_lines_for(first: Sequence[str]) -> Curves:
        # Kernels do different work, so they never share a panel.
        line_axes = matrix.split(MOST_LINES, first, without(others, ["kernel"]))
        return Curves(matrix, axis, x_label, positions, line_axes, without(others, line_axes))

    rivals = matrix.choices if on_curves and matrix.choices else others
    # Another rival takes the lines only where that saves a page.
    return min((with_lines_for([first, *rivals]) for first in rivals or [axis]),
               key=lambda curves: math.ceil(len(curves.facets()) / layout.MOST_PANELS))


def _charts_along(whole: Matrix, axis: str) -> List[Chart]:
    curves = _curves(whole, axis)
    if not curves:
        return []
    matrix = curves.matrix
    every = curves.facets()
    most = MOST_PAGES * layout.MOST_PANELS
    # Where even those pages would leave most panels out, one serves as well for a sample.
    shown = layout.largest(every, most if len(every) <= 2 * most else layout.MOST_PANELS)
    subject = "size" if axis == "shape" else axis
    caption = ("The cases of a line differ only along the axis. "
               + layout.interval_note(matrix.cases)
               + chart.left_out(len(shown), len(every), "panels, failures and large sizes first"))
    return chart.numbered([
        Chart(f"bandwidth-vs-{subject}", f"Bandwidth against {words.parameter(subject)}",
              matrix.common(), caption, partial(_draw, curves, page))
        for page in chart.pages(shown, layout.MOST_PANELS)])


def charts(matrix: Matrix) -> List[Chart]:
    """Ranks and size whenever they vary, and two other counts that have three values or more."""
    main = [axis for axis in ("ranks", *SIZES) if axis in matrix.axes]
    counts = [axis for axis in without(matrix.axes, [*main, RUN, "label", "target"])
              if len(values(matrix.cases, axis)) > 2
              and all(value.isdigit() for value in values(matrix.cases, axis))]
    return [found for axis in main + counts[:2] for found in _charts_along(matrix, axis)]


def _draw_ratios(panel: Axes, cases: Sequence[Case], axes: Sequence[str], order: List[Key]) -> None:
    for case in cases:
        colour, marker = chart.look(order.index(case.key(axes)))
        panel.plot(case.amount("ratio"), case.speed, marker, color=colour, markersize=9,
                   markeredgecolor="white", markeredgewidth=0.5, zorder=3)
        layout.whiskers(panel, [case.amount("ratio")], [case], colour)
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


def _draw_compression(matrix: Matrix, mark_axes: Sequence[str],
                      page: Sequence[List[Case]]) -> Drawing:
    panel_axes = without(matrix.axes, mark_axes)
    marks = group(matrix.ordered(matrix.cases, mark_axes), mark_axes)
    figure, grid = layout.panel_grid([matrix.name(cases[0], panel_axes) for cases in page],
                                     "Compression ratio (array / file)", chart.BANDWIDTH)
    for panel, cases in zip(grid, page):
        _draw_ratios(panel, cases, mark_axes, list(marks))
    layout.scale_bandwidth(grid, page)
    legend: chart.Legend = [(chart.symbol(*chart.look(index)), matrix.name(cases[0], mark_axes))
                            for index, cases in enumerate(marks.values()) if mark_axes]
    return Drawing(figure, legend + layout.interval_key(matrix.cases))


def _filtered(case: Case) -> bool:
    return bool(case["filter_used"]) or case["filter"] not in ("", "none")


def compression(whole: Matrix) -> List[Chart]:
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
                             mark_axes + matrix.choices, without(matrix.axes, ["kernel"]))
    panel_axes = without(matrix.axes, mark_axes)
    every = [rivals for rivals in group(matrix.ordered(cases, panel_axes), panel_axes).values()
             if any(map(_filtered, rivals))]
    shown = layout.largest(every, layout.MOST_PANELS)
    caption = ("Up and to the right is better. Bandwidth counts the array's bytes, before "
               f"compression. {layout.interval_note(cases)}"
               + chart.left_out(len(shown), len(every), "panels, the largest first"))
    return [Chart("compression", "Compression ratio against bandwidth", matrix.common(), caption,
                  partial(_draw_compression, matrix, mark_axes, shown))]
