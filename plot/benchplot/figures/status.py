"""Every case at a glance: its bandwidth, or what became of it."""
from functools import partial
from typing import Dict, List

from .. import chart, words
from ..chart import Chart
from ..job import Case
from ..sweep import Key, Sweep, group, without
from . import grid

# By the least share of the best bandwidth for the same work.
_SHADES = ((0.9, "#8FC3E4"), (0.5, "#C4E0F2"), (0.0, "#EAF4FB"))
_KEYS = {chart.RED: "failed", chart.PALE: "skipped"}
_RIVAL_KEYS = dict(zip((fill for _, fill in _SHADES),
                       ("near the best", "50–90% of it", "under 50%")))


def _cell(workload_axes: List[str], best: Dict[Key, float], case: Case) -> grid.Cell:
    if case.failed:
        return grid.Cell(words.shorten(case.status, 10), chart.RED, "white")
    if not case.speed:
        return (grid.Cell(words.duration(case.seconds), "white") if case.seconds
                else grid.Cell(case.status, chart.PALE, chart.GREY))
    share = case.speed / best[case.key(workload_axes)]
    return grid.Cell(words.figure(case.speed),
                     next(fill for least, fill in _SHADES if share >= least))


def plan(sweep: Sweep) -> List[Chart]:
    if len(sweep.cases) == 1 and sweep.cases[0].seconds:
        return []
    workload_axes = without(sweep.axes, sweep.choices)
    best = {key: max(0.0 if case.failed else case.speed for case in cases)
            for key, cases in group(sweep.cases, workload_axes).items()}
    keys = {**(_RIVAL_KEYS if sweep.choices else {_SHADES[0][1]: "ok"}), **_KEYS}
    return grid.plan(grid.Grid(sweep, partial(_cell, workload_axes, best), keys), "status",
                     "Status and bandwidth (MiB/s) of each case", sweep.common(),
                     "Shades set a case against the fastest with the same kernel and array. They "
                     "are no verdicts: the speed-ups say which differences are real.")
