"""Grids of panels, and the scales inside them."""
from typing import List, Sequence, Tuple

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from .. import words
from ..chart import GREY, Axes, Legend, new_figure, symbol
from ..job import Case

MOST_PANELS = 12
# Beyond this ratio, a linear scale flattens the small values.
WIDE_RANGE = 40
# The ticks in each decade of a logarithmic scale that spans more than a ratio.
_LOG_STEPS = [(5000, [1.0]), (200, [1.0, 3.0]), (5, [1.0, 2.0, 5.0])]
_FINEST_STEPS = [1, 1.5, 2, 3, 5, 7]


def panel_grid(titles: Sequence[str], x_label: str, y_label: str) -> Tuple[Figure, List[Axes]]:
    count = len(titles)
    columns = count if count <= 3 else 2 if count == 4 else 4 if count in (7, 8, 10, 11, 12) else 3
    rows = -(-count // columns)
    width = (8.0, 10.0, 11.5, 13.0)[columns - 1]
    figure = new_figure(width, 4.0 if count <= 2 else 0.6 + 2.6 * rows)
    grid = figure.add_gridspec(rows, columns)
    panels: List[Axes] = [figure.add_subplot(grid[divmod(at, columns)]) for at in range(count)]
    for at, (panel, title) in enumerate(zip(panels, titles)):
        panel.set_title(words.wrap(title, int(width / columns * 8.6)), y=1)
        panel.set_xlabel(x_label if at + columns >= count else "")
        panel.set_ylabel(y_label if at % columns == 0 else "")
        panel.grid(axis="y")
    return figure, panels


def plain_ticks(axis: Axes, logarithmic: bool = False) -> None:
    """Call it once the limits are set."""
    if logarithmic:
        low, high = sorted(axis.get_view_interval())
        steps = next((steps for span, steps in _LOG_STEPS if high / low > span), _FINEST_STEPS)
        axis.set_major_locator(LogLocator(subs=steps, numticks=12))
    else:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: words.figure(round(value, 9))))


def top_speed(cases: Sequence[Case]) -> float:
    """Where a bandwidth scale ends. The vast interval of a short run may leave the panel."""
    fastest = max(case.speed for case in cases)
    reach = max(case.interval[1] if case.interval else case.speed for case in cases)
    return min(reach, 1.5 * fastest) or 1.0


def scale_bandwidth(grid: Sequence[Axes], page: Sequence[Sequence[Case]]) -> None:
    """All panels share one scale, or none do where that would squash one."""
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
            panel.set_ylabel(panel.get_ylabel() and "Bandwidth (MiB/s), log")
        else:
            panel.set_ylim(0, 1.06 * top_speed(everyone if shared else cases))
        plain_ticks(panel.yaxis, logarithmic)


def whisker(panel: Axes, place: float, case: Case, colour: str) -> None:
    """Vast intervals are faint, or those of a short run would bury its points."""
    if case.interval:
        low, high = case.interval
        panel.plot([place, place], [low, high], color=colour, linewidth=1.2,
                   alpha=0.65 if high < 4 * low else 0.22, solid_capstyle="butt")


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
