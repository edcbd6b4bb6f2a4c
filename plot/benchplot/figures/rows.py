"""Charts with a labelled row for each case, under a heading for each workload."""
from dataclasses import dataclass
from typing import Dict, List, Sequence, Tuple

from matplotlib.figure import Figure

from .. import chart, words
from ..chart import Axes
from ..job import Case
from ..sweep import Sweep, group, without

MOST_ROWS = 32


@dataclass
class Rows:
    figure: Figure
    panel: Axes
    places: Dict[Case, float]

    def note(self, case: Case, text: str, colour: str = chart.INK) -> None:
        """Writes in a column to the right of the panel."""
        self.panel.text(1.015, self.places[case], text, color=colour, size=9, va="center",
                        transform=self.panel.get_yaxis_transform())

    def interval(self, case: Case, low: float, high: float, colour: str) -> None:
        """An arrow ends one that leaves the panel, so set the limits first."""
        left, right = self.panel.get_xlim()
        self.panel.hlines(self.places[case], low, high, color=colour, linewidth=1.4)
        for cut, edge, arrow in ((low < left, left, "<"), (high > right, right, ">")):
            if cut:
                self.panel.plot(edge, self.places[case], arrow, color=colour, clip_on=False,
                                in_layout=False)


def workloads(sweep: Sweep) -> Tuple[List[str], List[List[Case]]]:
    """The axes that name a row, and the cases under each heading."""
    headings = without(sweep.axes, sweep.choices)
    groups = group(sweep.ordered(sweep.cases, headings), headings)
    # Headings over one or two rows each would only make the figure taller.
    if len(groups) > len(sweep.cases) * (0.7 if len(sweep.cases) <= 16 else 0.4):
        return sweep.axes, [sweep.cases]
    return without(sweep.axes, headings), list(groups.values())


def _label(sweep: Sweep, case: Case, row_axes: Sequence[str]) -> str:
    return words.shorten(sweep.name(case, row_axes) or sweep.title(case), 70)


def lay_out(sweep: Sweep, x_label: str) -> Rows:
    row_axes, groups = workloads(sweep)
    places: Dict[Case, float] = {}
    headings: Dict[float, str] = {}
    place = 0.0
    for cases in groups:
        if len(groups) > 1:
            headings[place + 0.3] = sweep.name(cases[0], without(sweep.axes, row_axes))
            place += 1.2
        places.update({case: place + at for at, case in enumerate(cases)})
        place += len(cases)
    labels = [_label(sweep, case, row_axes) for case in places]
    figure = chart.new_figure(max(9.0, 6.5 + chart.inches(labels)),
                              0.8 + place * (0.42 if place < 9 else 0.24))
    panel = figure.add_subplot()
    panel.set_yticks(list(places.values()), labels)
    panel.set_ylim(place - 0.3, -0.7)
    panel.tick_params(axis="y", length=0, pad=6)
    panel.set_xlabel(x_label)
    panel.grid(axis="x")
    for at, heading in headings.items():
        panel.text(0.008, at, words.shorten(heading, 70), weight="bold", size=9.5, va="center",
                   transform=panel.get_yaxis_transform(), in_layout=False, zorder=5,
                   bbox={"facecolor": "white", "edgecolor": "none", "pad": 1})
    return Rows(figure, panel, places)


def at_most_one_page(sweep: Sweep) -> Sweep:
    """Whole workloads, the largest first, while they fit."""
    _, groups = workloads(sweep)
    by_size = sorted(groups, key=lambda cases: -max(case.amount("bytes") for case in cases))
    kept = set(sorted(by_size[0], key=lambda case: -case.amount("bytes"))[:MOST_ROWS])
    for cases in by_size[1:]:
        if len(kept) + len(cases) > MOST_ROWS:
            break
        kept.update(cases)
    return sweep.narrowed([case for case in sweep.cases if case in kept])
