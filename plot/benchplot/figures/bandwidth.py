"""A bar for each case, where they are few enough."""
from functools import partial
from typing import List

from .. import chart, words
from ..chart import Chart, Drawing
from ..job import Case
from ..sweep import Sweep, group
from . import panels, rows


def _draw_case(layout: rows.Rows, case: Case, colour: str, start: float) -> None:
    panel, place = layout.panel, layout.places[case]
    if not case.speed:
        text = f"{case.status}: {case['reason'] or words.duration(case.seconds) + ' a pass'}"
        panel.text(0.008, place, words.shorten(text, 84), size=9, va="center", in_layout=False,
                   color=chart.RED if case.failed else chart.GREY,
                   transform=panel.get_yaxis_transform())
        return
    if start:
        panel.plot(case.speed, place, "o", color=colour, markersize=8, zorder=3)
    else:
        panel.barh(place, case.speed, height=0.7, color=colour)
    if case.interval:
        layout.interval(case, *case.interval, chart.INK)
    layout.note(case, words.figure(case.speed) + (f"  {case.status}" if case.failed else ""),
                chart.RED if case.failed else chart.INK)


def _draw(sweep: Sweep) -> Drawing:
    speeds = [case.speed for case in sweep.cases if case.speed]
    # A bar's length means nothing on a logarithmic scale, so that has dots.
    start = min(speeds) / 2 if max(speeds) > panels.WIDE_RANGE * min(speeds) else 0.0
    layout = rows.lay_out(sweep, chart.BANDWIDTH + (", log scale" if start else "") + (
        ", with 95% intervals" if any(case.interval for case in sweep.cases) else ""))
    layout.panel.set_xscale("log" if start else "linear")
    layout.panel.set_xlim(start, panels.top_speed(sweep.cases) * (1.3 if start else 1.03))
    panels.plain_ticks(layout.panel.xaxis, bool(start))
    coloured = sweep.split(len(chart.COLOURS) - 1, sweep.choices, sweep.axes)
    by_colour = group(sweep.ordered(sweep.cases, coloured), coloured)
    for index, cases in enumerate(by_colour.values()):
        for case in cases:
            _draw_case(layout, case, chart.look(index)[0], start)
    return Drawing(layout.figure, [])


def plan(sweep: Sweep) -> List[Chart]:
    if len(sweep.cases) > rows.MOST_ROWS or not any(case.speed for case in sweep.cases):
        return []
    caption = f"The bandwidth of a typical pass. {panels.interval_note(sweep.cases)}"
    return [Chart("bandwidth", "Bandwidth", sweep.common(), caption, partial(_draw, sweep))]
