"""Alternates two measurements, so that a noisy machine treats both alike."""
import math
import statistics
from dataclasses import dataclass
from typing import Callable

from scipy import stats


@dataclass
class Ratio:
    first: float
    second: float
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


def ratio_of(firsts: list[float], seconds: list[float]) -> Ratio:
    """The geometric mean of the pairs' ratios, with its 95% interval."""
    logs = [math.log(first / second) for first, second in zip(firsts, seconds)]
    mean = statistics.fmean(logs)
    margin = stats.t.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return Ratio(statistics.geometric_mean(firsts), statistics.geometric_mean(seconds),
                 math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))


def alternate(first: Callable[[], float], second: Callable[[], float], pairs: int) -> Ratio:
    firsts: list[float] = []
    seconds: list[float] = []
    for pair in range(pairs):
        turns = [(firsts, first), (seconds, second)]
        for values, measure in reversed(turns) if pair % 2 else turns:
            values.append(measure())
    return ratio_of(firsts, seconds)
