"""The rows of `bench plan` as a picture: how long an output takes, and whether it fits."""
from functools import partial
from typing import List

from matplotlib.ticker import NullLocator

from .. import chart, words
from ..chart import Chart, Drawing
from ..matrix import Matrix, elements
from ..results import Case, Plan
from . import layout

# With more rows than this, only those of the most ranks are shown, as the advice is for those.
MOST_ROWS = 12
_TICKS = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 60, 600, 3600, 36000, 360000, 3600000]


def _span(row: Case) -> List[float]:
    return [row.amount(column) or row.amount("time_s") for column in ("time_s_lo", "time_s_hi")]


def _span_with_copy(row: Case) -> List[float]:
    return [time + (row.amount(column) or row.amount("drain_s"))
            for time, column in zip(_span(row), ("drain_s_lo", "drain_s_hi"))]


def _draw_time(rows: layout.Rows, row: Case, scale: float) -> None:
    if not row.amount("time_s"):
        rows.note(row, "failed", chart.RED)
        return
    low, high = _span(row)
    doubt = "no room" if row["fits"] == "no" else row["doubts"]
    colour = chart.GREY if doubt else chart.BLUE
    rows.panel.plot([low / scale, high / scale], [rows.places[row]] * 2, color=colour,
                    linewidth=9, alpha=0.55, solid_capstyle="butt")
    # Beyond the measurements, one figure would be false precision.
    text = f"{words.duration(low)} to {words.duration(high)}"
    if row["basis"] != "extrapolated":
        rows.panel.plot(row.amount("time_s") / scale, rows.places[row], "o", color=colour)
        text = words.duration(row.amount("time_s"))
    rows.note(row, text + (f" ({doubt})" if doubt else ""), chart.GREY if doubt else chart.INK)
    if row.amount("drain_s"):
        rows.panel.plot([end / scale for end in _span_with_copy(row)],
                        [rows.places[row] + 0.32] * 2, "|-", color=chart.ORANGE)


def _draw_times(rows: layout.Rows, every_s: float) -> None:
    times = [time for row in rows.places for time in _span(row) + _span_with_copy(row)
             if time] or [1.0]
    low, high, panel = min(times), max(times + [every_s]), rows.panel
    scale, unit = words.time_unit(high)
    if high > layout.WIDE_RANGE * low:
        scale = 1
        ticks = [tick for tick in _TICKS if low / 2 <= tick <= high * 2]
        ticks = ticks[::-(-len(ticks) // (4 if chart.is_narrow() else 7))]
        panel.set(xscale="log", xlim=(low / 2, high * 2), xlabel="Time (log scale)")
        panel.set_xticks(ticks, map(words.duration, ticks))
        panel.xaxis.set_minor_locator(NullLocator())
    else:
        panel.set(xlim=(0, 1.05 * high / scale), xlabel=f"Time ({unit})")
        layout.plain_ticks(panel.xaxis)
    for row in rows.places:
        _draw_time(rows, row, scale)
    if every_s:
        panel.axvline(every_s / scale, color=chart.INK, linewidth=1, linestyle="--")


def _draw_spaces(rows: layout.Rows) -> None:
    longest = 100.0
    for row, place in rows.places.items():
        need = row.amount("node_space_bytes") or row.amount("space_bytes")
        each = " a node" if row.amount("node_space_bytes") and row["nodes"] != "1" else ""
        if not need:
            continue
        if row["fits"] == "unknown":
            rows.note(row, f"{words.size(need)}{each}, room unknown", chart.GREY)
            continue
        room, fits = row.amount("capacity_bytes"), row["fits"] == "yes"
        share = min(100 * need / max(room, 1), 200)
        longest = max(longest, share)
        rows.panel.barh(place, share, height=0.6, color=chart.BLUE if fits else chart.RED)
        if share == 200:
            rows.panel.plot(share, place, ">", color=chart.RED, markersize=11)
        rows.note(row, f"{words.size(need)} of {words.size(room)}{each}: "
                  + ("fits" if fits else "no room"), chart.INK if fits else chart.RED)
    rows.panel.axvline(100, color=chart.INK, linewidth=1)
    rows.panel.set(xlim=(0, 1.05 * longest), xlabel="Share of the available space (%)")


def _draw(plan: Plan, matrix: Matrix, writes: bool) -> Drawing:
    titles = [f"Time of one {'write' if writes else 'read'}"]
    spaces = writes and any(row["fits"] != "unknown" for row in matrix.cases)
    if spaces:
        titles.append("Space for the files")
    figure, panels = layout.lay_out([matrix] * len(titles), titles)
    every_s = plan.every_s if writes else 0
    _draw_times(panels[0], every_s)
    if spaces:
        _draw_spaces(panels[1])
    key = chart.symbol(chart.INK, "", "--"), f"the time between outputs, {words.duration(every_s)}"
    copy = chart.symbol(chart.ORANGE, "|", "-"), "with the copy to shared storage"
    return Drawing(figure, [key] * bool(every_s)
                   + [copy] * any(row.amount("drain_s") for row in matrix.cases))


def _chart(plan: Plan, every: Matrix, first: bool) -> Chart:
    writes = every.cases[0]["kernel"] == "write"
    shown = every.cases
    if len(shown) > MOST_ROWS:
        most = max(elements(row["ranks"]) for row in shown)
        shown = [row for row in shown if elements(row["ranks"]) == most][:layout.MOST_ROWS]
    matrix = every.narrowed(shown)
    caption = ("Each row has the settings that `bench plan` chooses there. A dot is the mean, with "
               "its 95% interval. A bar alone gives the bounds of an extrapolation."
               + chart.left_out(len(shown), len(every.cases), "rows, those of the most ranks"))
    notes = []
    if not plan.asked:
        caption += " This size is the largest that was measured: give your own with --size."
        notes = [*plan.notes,
                 *{each["check"]["text"]: None for each in plan.advice if each["check"]["text"]}]
    else:
        caption += " The answers give the advice, with its warnings."
    return Chart("plan" if first else "plan-read",
                 f"What {'writing' if writes else 'reading'} {words.size(plan.size_bytes)} takes",
                 matrix.common(but="kernel"), caption, partial(_draw, plan, matrix, writes), notes)


def charts(whole: Matrix, plan: Plan) -> List[Chart]:
    """The writes, and the reads of a restart where a size was asked for."""
    parts = sorted(whole.narrowed(plan.rows).by_kernel(),
                   key=lambda part: part.cases[0]["kernel"] != "write")
    return [_chart(plan, part, part is parts[0]) for part in parts[:2 if plan.asked else 1]]
