"""A against B: over all scenarios, and for each pair as a row or, if they are many, a cell."""
from functools import partial
from typing import List, Sequence

from .. import chart, words
from ..chart import Chart, Drawing
from ..matrix import SIZES, Matrix, elements, values, without
from ..results import RUN, Case, Comparison, Results, Row
from . import layout

MOST_COMPARISONS = 6
MOST_RANKED = 8
_COLOURS = {"faster": chart.BLUE, "slower": chart.ORANGE, "same": chart.GREEN,
            "unclear": chart.GREY, "baseline": chart.INK}
_FILLS = {"faster": "#8FC3E4", "slower": "#F5CF7A", "same": "#BFE6DB", "unclear": "#F0F2F4",
          "failed": chart.RED}
_MEANINGS = {"same": "same, within 5%", "failed": "a side failed"}
_DECISIONS = {"keep": "keep the default", "either": "either will do", "trade": "a trade",
              "depends": "it depends", "cannot tell": "cannot tell", "withheld": "no advice"}


def _times(pair: Case) -> str:
    speedup = pair.amount("speedup")
    return f"{speedup:.2f}×" if 0.1 <= speedup < 10 else f"{words.figure(speedup)}×"


def _failure(pair: Case) -> str:
    if pair.status == pair["baseline_status"]:
        return f"both: {pair.status}"
    return pair.status if pair.failed else f"baseline: {pair['baseline_status']}"


def _draw_pair(rows: layout.Rows, pair: Case) -> None:
    place, verdict = rows.places[pair], pair["verdict"]
    caution = pair["caution"]
    if verdict not in _COLOURS or not pair.amount("speedup"):
        rows.note(pair, (_failure(pair) if pair.status else verdict) + caution, chart.RED)
        return
    colour = _COLOURS[verdict]
    if pair.amount("speedup_lo"):
        rows.interval(pair, pair.amount("speedup_lo"), pair.amount("speedup_hi"), colour)
    rows.panel.plot(pair.amount("speedup"), place, "o", color=colour, markersize=7,
                    markerfacecolor="white" if verdict == "unclear" else colour)
    rows.note(pair, (pair["note"] or f"{_times(pair)}  {verdict}") + caution,
              chart.RED if caution else chart.GREY if verdict == "unclear" else chart.INK)


def _draw_pairs(rows: layout.Rows, baseline: str) -> None:
    matrix = rows.matrix
    intervals = any(pair.amount("speedup_lo") and not pair["note"] for pair in matrix.cases)
    rows.name_scale(f"Speed relative to {baseline} (×, log scale)"
                    + (", with 95% intervals" if intervals else ""))
    points, lows, highs = ([1.0, *(pair.amount(column) or 1.0 for pair in matrix.cases)]
                           for column in ("speedup", "speedup_lo", "speedup_hi"))
    panel = rows.panel
    panel.axvline(1, color=chart.INK, linewidth=1, zorder=1)
    panel.spines["left"].set_visible(False)
    panel.set_xscale("log")
    panel.set_xlim(min(0.68, max(min(lows + points) / 1.1, min(points) / 2)),
                   max(1.55, min(max(highs + points) * 1.1, max(points) * 2)))
    layout.plain_ticks(panel.xaxis, True)
    for pair in matrix.cases:
        _draw_pair(rows, pair)


def _draw(parts: Sequence[Matrix], titles: Sequence[str], baselines: Sequence[str]) -> Drawing:
    figure, panels = layout.lay_out(parts, titles)
    for rows, baseline in zip(panels, baselines):
        _draw_pairs(rows, baseline)
    return Drawing(figure, [])


def _cell(pair: Case) -> layout.Cell:
    verdict = pair["verdict"]
    if verdict == "failed":
        return layout.Cell(pair.status if pair.failed else "baseline", chart.RED, "white")
    return layout.Cell(_times(pair) if pair.amount("speedup") else verdict,
                       _FILLS.get(verdict, chart.PALE),
                       chart.GREY if verdict == "unclear" else chart.INK)


def _side(matrix: Matrix, axis: str, value: str) -> str:
    return words.shorten(value, 45) if axis == "target" else matrix.term(axis, value)


def _charts_of(whole: Matrix, comparison: Comparison) -> List[Chart]:
    matrix, axis = whole.narrowed(comparison.pairs), comparison.axis
    name = comparison.figure
    rivals = values(matrix.cases, axis)
    baseline = _side(whole, axis, comparison.baseline)
    title = (f"Speed-up of {_side(whole, axis, rivals[0])} over {baseline}"
             if len(rivals) == 1 and all(pair[axis] for pair in matrix.cases)
             else f"Speed-up over {baseline}, by {words.parameter(axis)}")
    title += f" in {comparison.run}" if comparison.run else ""
    caption = (f"The cases of a pair differ only in their {words.parameter(axis)}. Above 1 is "
               f"faster than {baseline}. {words.plain(comparison.advice)}")
    caption += f" {comparison.check['text']}" if comparison.check else ""
    subtitle = matrix.common(but=axis)
    if len(matrix.cases) <= layout.MOST_ROWS:
        return [Chart(name, title, subtitle, caption, partial(_draw, [matrix], [], [baseline]))]
    keys = {fill: _MEANINGS.get(verdict, verdict) for verdict, fill in _FILLS.items()}
    return layout.grid_charts(layout.Grid(matrix, _cell, keys), name, title, subtitle, caption)


def ranked_axes(answers: Row) -> List[Row]:
    """Counts and sizes have their curves, and kernels and workloads are not rivals."""
    others = ("kernel", "workload", "ranks", *SIZES)
    return [found for found in answers["axes"] if found["axis"] not in others][:MOST_COMPARISONS]


def _ranked(whole: Matrix, axis: str, row: Row, no_room: Sequence[str]) -> Case:
    ranked = Case({**row, "label": _side(whole, axis, row[axis])}, whole.cases[0].folder)
    verdict, failures = row["verdict"], row["failures"]
    ranked.row["note"] = "the baseline" if verdict == "baseline" else (
        f"{_times(ranked)} as fast" + ("" if verdict in ("faster", "slower") else f" ({verdict})"))
    ranked.row["caution"] = (f", {words.count(failures, 'failure')}" if failures else "") + (
        ", no room" if axis == "target" and row[axis] in no_room else "")
    return ranked


def overall(whole: Matrix, answers: Row, no_room: Sequence[str]) -> List[Chart]:
    parts, titles, baselines = [], [], []
    for found in ranked_axes(answers):
        axis = found["axis"]
        rows = [_ranked(whole, axis, row, no_room) for row in found["ranking"]]
        baseline = next((row for row in rows if row["verdict"] == "baseline"), rows[0])
        shown = [row for at, row in enumerate(rows) if at < MOST_RANKED or row is baseline]
        parts.append(Matrix([whole.parameters["label"]], shown))
        decision = (f"use {words.plain(found['best'])}" if found["decision"] == "use"
                    else _DECISIONS.get(found["decision"]))
        titles.append(words.sentence(words.parameter(axis))
                      + (f", with {words.plain(found['given'])}" if found["given"] else "")
                      + (f" ({len(shown)} of {len(rows)})" if len(shown) < len(rows) else "")
                      + (f": {decision}" if decision else ""))
        baselines.append(baseline["label"])
    caption = ("Each dot sums up all the scenarios, and further right is faster. "
               "Lines are 95% intervals: where one crosses 1, the difference may be chance. "
               "The fastest is not always the one to use, and the answers say why.")
    return [Chart("overall", "Which choice is faster", whole.common(), caption,
                  partial(_draw, parts, titles, baselines))] if parts else []


def worth_showing(results: Results) -> List[Comparison]:
    """Those between runs, then each run's own, the most telling first. Counts have their curves."""
    chosen = [found for found in results.comparisons if found.axis == RUN]
    for run in results.runs:
        matrix = Matrix(results.parameters, run.cases)
        others = [axis for axis in without(matrix.axes, [*matrix.choices, "workload"])
                  if not all(map(elements, values(matrix.cases, axis)))]
        chosen += [found for axis in matrix.choices + others for found in results.comparisons
                   if found.axis == axis and found.pairs[0][RUN] == run.name]
    return chosen[:MOST_COMPARISONS + len(results.runs) - 1]


def charts(matrix: Matrix, comparisons: Sequence[Comparison]) -> List[Chart]:
    return [found for comparison in comparisons for found in _charts_of(matrix, comparison)]
