"""What the probes of `bench explain` saw: where the time goes, the calls, ranks against time."""

from functools import partial
from itertools import groupby
from typing import List, Sequence, Tuple

from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .. import chart, words
from ..chart import Chart, Drawing, Legend
from ..matrix import Matrix
from ..results import Case, Row
from . import layout

MOST_PANELS = 6

# In the order of the digits in a timeline.
_ACTIVITIES = {"system calls": chart.BLUE, "locks": chart.INK, "waiting": chart.PALE,
               "exchange": chart.SKY, "codec": chart.PINK, "metadata": chart.ORANGE,
               "library": chart.RED, "sync": chart.GREEN}

Explained = Sequence[Tuple[Case, Row]]


def _legend(names: Sequence[str]) -> Legend:
    return [(Patch(color=colour), name) for name, colour in _ACTIVITIES.items() if name in names]


def _draw_time(matrix: Matrix, explained: Explained) -> Drawing:
    profiles = dict(explained)
    figure, (rows,) = layout.lay_out([matrix], [])
    for case, place in rows.places.items():
        profile, left = profiles[case], 0.0
        for name, colour in _ACTIVITIES.items():
            share = profile["time"][name] / profile["pass_s"]
            rows.panel.barh(place, share, left=left, height=0.62, color=colour)
            left += share
        rows.note(case, ": ".join([words.duration(profile["pass_s"]),
                                   *(each["finding"] for each in profile["findings"][:1])]))
    rows.panel.set(xlim=(0, 1), xlabel="Share of a rank's time")
    rows.panel.xaxis.set_major_formatter(PercentFormatter(1))
    return Drawing(figure, _legend([name for _, profile in explained for name, seconds
                                    in profile["time"].items()
                                    if seconds >= 0.005 * profile["pass_s"]]))


def _draw_calls(matrix: Matrix, explained: Explained) -> Drawing:
    figure, panels = layout.panel_grid([matrix.title(case) for case, _ in explained],
                                       "Size of a call", "Share of the time in calls")
    powers = [each["from_bytes"].bit_length() - 1 for _, profile in explained
              for each in profile["calls"]]
    first, last = min(powers) - 2, max(powers) + 2
    ticks = [power for power in range(0, 32, 2 if last - first <= 8 else 5)
             if first <= power <= last]
    for panel, (_, profile) in zip(panels, explained):
        total = sum(each["seconds"] for each in profile["calls"]) or 1
        for each in profile["calls"]:
            power, share = each["from_bytes"].bit_length() - 1, each["seconds"] / total
            panel.bar(power + 0.5, share, width=0.9, color=chart.BLUE)
            panel.text(power + 0.5, share + 0.02, f"{each['calls']:,.0f}", ha="center", size=9,
                       va="bottom", rotation=90 if len(profile["calls"]) > 2 else 0)
        panel.set(xlim=(first, last + 1), ylim=(0, 1.3), yticks=[0, 0.5, 1])
        panel.set_xticks(ticks, [words.size(2 ** power) for power in ticks])
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    return Drawing(figure, [])


def _draw_ranks(matrix: Matrix, explained: Explained) -> Drawing:
    figure, panels = layout.panel_grid([matrix.title(case) for case, _ in explained], "", "Rank")
    names, seen = list(_ACTIVITIES), []
    for panel, (_, profile) in zip(panels, explained):
        scale, unit = words.time_unit(profile["pass_s"])
        for place, row in enumerate(profile["timeline"]):
            step, spans, colours, at = profile["pass_s"] / scale / len(row["steps"]), [], [], 0
            for digit, steps in groupby(row["steps"]):
                name, count = dict(zip("01234567", names)).get(digit, "waiting"), len(list(steps))
                spans.append((at * step, count * step))
                colours.append(_ACTIVITIES[name])
                seen.append(name)
                at += count
            panel.broken_barh(spans, (place - 0.42, 0.84), facecolors=colours)
        ranks = [row["rank"] for row in profile["timeline"]]
        places = range(0, len(ranks), -(-len(ranks) // 12) or 1)
        panel.set_yticks(places, [f"{ranks[place]:.0f}" for place in places])
        panel.set(xlim=(0, profile["pass_s"] / scale), ylim=(len(ranks) - 0.5, -0.5),
                  xlabel=f"Time ({unit})")
        panel.xaxis.set_major_locator(MaxNLocator(5))
        panel.grid(False)
    return Drawing(figure, _legend(seen))


def charts(whole: Matrix, cases: Sequence[Case], profiles: Sequence[Row]) -> List[Chart]:
    by_id = {case["case"]: case for case in cases}
    explained = [(by_id[profile["case"]], profile) for profile in profiles]
    if not explained:
        return []
    matrix = whole.narrowed([case for case, _ in explained])
    first = explained[:MOST_PANELS]
    with_calls = [entry for entry in first if entry[1]["calls"]]
    rest = chart.left_out(len(first), len(explained), "cases, those that lose most time")
    found = [Chart("explain-time", "Where the time goes", matrix.common(),
                   "A typical pass under the probes of `bench explain`, as the mean over the "
                   "ranks, with its time and the leading finding.",
                   partial(_draw_time, matrix, explained)),
             Chart("explain-calls", "The sizes of the system calls", matrix.common(),
                   "Reads and writes of the data files in that pass. A bar's number is how many "
                   "calls had such a size." + rest, partial(_draw_calls, matrix, with_calls)),
             Chart("explain-ranks", "Ranks against time", matrix.common(),
                   "What each rank mostly did in each moment of that pass. Of many ranks, 24 are "
                   "shown, the busiest among them." + rest, partial(_draw_ranks, matrix, first))]
    return [each for each in found if with_calls or each.name != "explain-calls"]
