"""Bandwidth against time within a stonewalled pass, from series.csv."""
from functools import partial
from typing import Dict, List, Optional, Sequence, Tuple

from .. import chart, words
from ..chart import Axes, Chart, Drawing
from ..matrix import Matrix
from ..results import Case
from . import layout

MOST_PANELS = 12
LEAST_DROP = 1.5
LEAST_STEPS_ON_A_SIDE = 3
MIB = 2**20

Point = Tuple[float, float]  # seconds, and the bytes moved by then


def _passes(case: Case) -> List[List[Point]]:
    """One for each round, from the start of the pass to its end."""
    rounds: Dict[int, List[Point]] = {}
    for row in case.timeline:
        points = rounds.setdefault(row.get("round", 0), [(0.0, 0.0)])
        if row["elapsed_s"] > points[-1][0]:
            points.append((row["elapsed_s"], row["moved_bytes"]))
    return [points for points in rounds.values() if len(points) > 1]


def _rate(start: Point, end: Point) -> float:
    return (end[1] - start[1]) / (end[0] - start[0]) / MIB


def _wall(case: Case) -> float:
    try:
        return float(case["stonewall"].rstrip("s"))
    except ValueError:
        return float("inf")


def _knee(points: Sequence[Point]) -> Optional[Point]:
    """Where a fast start ends: the pass is furthest ahead of its mean rate there."""
    inner = points[LEAST_STEPS_ON_A_SIDE:-LEAST_STEPS_ON_A_SIDE]
    if not inner:
        return None
    mean = _rate(points[0], points[-1]) * MIB
    knee = max(inner, key=lambda point: point[1] - mean * point[0])
    return knee if _rate(points[0], knee) >= LEAST_DROP * _rate(knee, points[-1]) else None


def _draw_case(panel: Axes, case: Case) -> None:
    passes = _passes(case)
    last, wall = passes[-1], _wall(case)
    for points in passes:
        panel.stairs([_rate(*step) for step in zip(points, points[1:])], [x for x, _ in points],
                     baseline=None, color=chart.BLUE if points is last else chart.SKY,
                     linewidth=1.8 if points is last else 0.8)
    panel.hlines(_rate(last[0], last[-1]), 0, last[-1][0], color=chart.INK, linestyle="--",
                 linewidth=1)
    panel.axvspan(last[-2][0], last[-1][0], color=chart.PALE, zorder=0)
    # After the wall only the slower ranks go on, which is no slowing of the storage.
    before_wall = [[point for point in points[:-1] if point[0] <= wall] for points in passes]
    knees = [_knee(points) for points in before_wall]
    knee = knees[-1] if all(knees) else None
    note = f"{words.figure(_rate(last[0], last[-1]))} MiB/s in all"
    if knee:
        panel.axvline(knee[0], color=chart.RED, linewidth=1.2)
        note += (f"\nslows after {words.size(knee[1])},\nfrom {words.figure(_rate(last[0], knee))}"
                 f" to {words.figure(_rate(knee, before_wall[-1][-1]))} MiB/s")
    panel.text(0.99, 0.99, note, transform=panel.transAxes, ha="right", va="top", size=9,
               bbox={"facecolor": "white", "edgecolor": "none", "pad": 2})
    panel.set_xlim(0, max(points[-1][0] for points in passes))


def _draw(matrix: Matrix, cases: Sequence[Case]) -> Drawing:
    figure, panels = layout.panel_grid([matrix.name(case, matrix.axes) for case in cases],
                                       "Time in the pass (s)", chart.BANDWIDTH)
    for panel, case in zip(panels, cases):
        _draw_case(panel, case)
    for panel, case in zip(panels, cases):
        # Memory can be a hundred times as fast as a disk, so only one target shares a scale.
        top = max(_rate(*step) for other in cases if other["target"] == case["target"]
                  for points in _passes(other) for step in zip(points, points[1:]))
        panel.set_ylim(0, 1.2 * top or 1)
        layout.plain_ticks(panel.xaxis)
        layout.plain_ticks(panel.yaxis)
    return Drawing(figure, [(chart.symbol(chart.BLUE, "", "-"), "last round"),
                            (chart.symbol(chart.SKY, "", "-"), "earlier rounds"),
                            (chart.symbol(chart.INK, "", "--"), "the whole pass"),
                            (chart.symbol(chart.RED, "|"), "the rate drops"),
                            (chart.symbol(chart.PALE, "s"), "sync and close")])


def charts(whole: Matrix) -> List[Chart]:
    every = [case for case in whole.cases if case.speed and _passes(case)]
    if not every:
        return []
    matrix, shown = whole.narrowed(every), every[:MOST_PANELS]
    caption = ("Each line is the last sample of a round. A drop is marked if in every round the "
               f"rate before it is at least {LEAST_DROP} times the rate after it, as where a cache "
               "stops helping. What the page cache still holds at the end is paid for in the "
               "sync."
               + chart.left_out(len(shown), len(every), "cases"))
    return [Chart("rate", "Bandwidth over time", matrix.common(), caption,
                  partial(_draw, matrix, shown))]
