"""The statistics against scipy, and in seeded simulations. With -s, these print their figures."""
import math
import random
import statistics

import pytest
from scipy import stats

from harness import bench
from synthetic import MIB, case, log_medians, noisy, rows_of, write_run

pytestmark = pytest.mark.stack_independent


def compare_labels(folder, pairs, *flags):
    """A side of a pair is a list of tunables, each given by its launches."""
    write_run(folder, [case(launches, shape=number + 1, label=label, steps=steps + 1)
                       for number, pair in enumerate(pairs) for label, side in zip("ab", pair)
                       for steps, launches in enumerate(side)])
    rows = rows_of("compare", folder, "--by", "label", *flags)
    assert len(rows) == len(pairs)
    return rows


def share(name, outcomes):
    value = statistics.fmean(outcomes)
    print(f"\n{name}: {value:.1%}")
    return value


def differs(row):
    return row["verdict"] in ("faster", "slower")


def test_welch_agrees_with_scipy(tmp_path):
    rng = random.Random(1)
    pairs = [[[noisy(rng, rng.uniform(1, 2), rng.randint(3, 40), rng.randint(1, 4), rng.random())]
              for _ in "ab"] for _ in range(200)]
    for ([a], [b]), row in zip(pairs, compare_labels(tmp_path / "run", pairs)):
        a, b = log_medians(a), log_medians(b)
        assert float(row["speedup"]) == pytest.approx(
            math.exp(statistics.fmean(a) - statistics.fmean(b)), rel=1e-7)
        for end in "speedup_lo", "speedup_hi":
            at_the_end = [value + math.log(float(row[end])) for value in b]
            assert stats.ttest_ind(a, at_the_end, equal_var=False).pvalue == pytest.approx(
                0.05, rel=1e-5)


@pytest.mark.parametrize("rounds", [3, 5, 12])
def test_equal_settings_are_seldom_called_different(tmp_path, rounds):
    rng = random.Random(rounds)
    pairs = [[[noisy(rng, 1, rounds)] for _ in "ab"] for _ in range(3000)]
    rows = compare_labels(tmp_path / "run", pairs)
    assert share(f"false verdicts, {rounds} rounds", map(differs, rows)) <= 0.06


@pytest.mark.parametrize("rounds, least", [(5, 0.4), (12, 0.8)])
def test_a_slowdown_is_covered_and_found(tmp_path, rounds, least):
    rng = random.Random(100 + rounds)
    pairs = [[[noisy(rng, seconds, rounds)] for seconds in (1, 1.5)] for _ in range(2000)]
    rows = compare_labels(tmp_path / "run", pairs)
    assert share(f"speed-up covered, {rounds} rounds", (
        float(row["speedup_lo"]) <= 1 / 1.5 <= float(row["speedup_hi"]) for row in rows)) >= 0.93
    assert share(f"1.5-fold found, {rounds} rounds",
                 (row["verdict"] == "slower" for row in rows)) >= least


def test_the_advised_rounds_settle_most_unclear_pairs(tmp_path):
    rng = random.Random(2)

    def pair(rounds):
        return [[noisy(rng, seconds, rounds)] for seconds in (1, 1.3)]
    first = compare_labels(tmp_path / "first", [pair(6) for _ in range(300)])
    advised = [int(row["rounds_needed"]) for row in first if row["rounds_needed"]]
    second = compare_labels(tmp_path / "second", [pair(rounds) for rounds in advised])
    assert share("settled by the advised rounds", map(differs, second)) >= 0.7


def test_best_allows_for_the_luck_of_picking(tmp_path):
    rng = random.Random(3)
    pairs = [[[noisy(rng, 1, 5) for _ in range(picks)] for picks in (1, 12)] for _ in range(800)]
    rows = compare_labels(tmp_path / "run", pairs, "--best")
    assert share("false verdicts, best of 12 against 1", map(differs, rows)) <= 0.06


def drifting_runs(folder, rng, slowdowns):
    """Two runs of 12 rounds. Each run shifts as a whole, and each of its cases on top of that."""
    def run(name, factors):
        level = rng.lognormvariate(0, 0.05)
        return write_run(folder / name, [
            case(noisy(rng, factor * level * rng.lognormvariate(0, 0.07), 12), shape=number + 1)
            for number, factor in enumerate(factors)])
    folder.mkdir()
    return run("old", [1] * len(slowdowns)), run("new", slowdowns)


def test_the_gate_allows_for_drift_and_for_many_cases(tmp_path):
    rng = random.Random(4)
    equal = [drifting_runs(tmp_path / f"equal{trial}", rng, [1] * 20) for trial in range(60)]
    assert share("false verdicts between runs", (
        differs(row) for runs in equal for row in rows_of("compare", *runs))) <= 0.06
    assert share("false alarms of the gate, 20 cases", (
        bench("compare", *runs, "--fail-slower", "10%", code=None).returncode
        for runs in equal)) <= 0.06
    slow = [drifting_runs(tmp_path / f"slow{trial}", rng, [2.5] + [1] * 19) for trial in range(40)]
    assert share("2.5-fold regression caught among 20 cases", (
        bench("compare", *runs, "--fail-slower", "10%", code=None).returncode == 1
        for runs in slow)) >= 0.8


@pytest.mark.parametrize("mib", [64, 1024])
def test_plan_covers_the_mean_time(tmp_path, mib):
    rng = random.Random(mib)
    mean_over_level = math.exp(0.18**2 / 2 + 0.2**2 / 2) * (1 + 0.05 * 2)
    folder = write_run(tmp_path / "run", [
        case(noisy(rng, 0.01 + size / 1000, 6), label=trial, shape=size, bytes=size * MIB)
        for trial in range(1000) for size in (16, 32, 64, 128, 256)])
    truth = (0.01 + mib / 1000) * mean_over_level
    assert share(f"plan covers the mean at {mib} MiB", (
        float(row["time_s_lo"]) <= truth <= float(row["time_s_hi"])
        for row in rows_of("plan", folder, "--size", f"{mib}MiB"))) >= 0.93
