"""bench history, on nights whose truth is known. tests/unit has its error rates."""
import json
import os
import re
from xml.etree import ElementTree

import pytest
from driver_support import PRELOADS, SMALL, slurm_cluster, wait_for
from harness import BENCH, ROOT, bench
from synthetic import case, rows_of, steady, write_run

pytestmark = pytest.mark.stack_independent

COLUMNS = ["case", "run", "started_utc", "status", "mib_s", "speedup", "change"]


def night(folder, number, *cases, **record):
    """A number stands for a steady case of so many seconds. Names sort against the dates."""
    cases = [{**(given if isinstance(given, dict) else case(steady(given))), "label": f"l{at}"}
             for at, given in enumerate(cases)]
    usual = {"started_utc": f"2026-01-{number + 1:02}T02:00:00Z", "versions": {"mpi": "4.1.4"}}
    return write_run(folder / f"n{99 - number}", cases, **{**usual, **record})


def nights(folder, *series):
    return [night(folder, number, *cases) for number, cases in enumerate(zip(*series))]


def changes(*arguments):
    return [row["change"] for row in rows_of("history", *arguments)]


def said(*arguments, code=0):
    return " ".join(bench("history", *arguments, code=code).stdout.split())


def failed(status, reason="SIGSEGV"):
    return case([], status=status, reason=reason)


def test_the_run_that_changed_is_named_with_what_differed(tmp_path):
    upgrade = {"versions": {"mpi": "5.0.1"}, "hosts": {"n7": {"cpu": "EPYC"}},
               "environment": {"inherited": {"UCX_TLS": "tcp"}}}
    runs = [night(tmp_path, number, case(steady(1 + (number > 4)), io_used="ompio" if number < 5
                                         else "romio"), 1, **(upgrade if number > 4 else {}))
            for number in range(8)]
    rows = rows_of("history", *sorted(runs))
    assert list(rows[0])[:7] == COLUMNS
    assert [row["run"] for row in rows] == [str(run) for run in runs] * 2
    assert [row["change"] for row in rows] == [""] * 5 + ["slower"] + [""] * 10
    assert [row["speedup"] and round(float(row["speedup"]), 3) for row in rows[:8]] == [
        "", 1, 1, 1, 1, 0.5, 1, 1]
    assert float(rows[5]["mib_s"]) == pytest.approx(32, rel=1e-3)
    assert rows[5]["started_utc"] == "2026-01-06T02:00:00Z"
    text = said(*runs)
    for part in (".....v..", f"Changed in {runs[5]} (2026-01-06 02:00 UTC):",
                 "label=l0: slower by 2.00 times", "versions.mpi 4.1.4 5.0.1", "hosts (none) n7",
                 "UCX_TLS (none) tcp", "io_used ompio romio", "shows no new change",
                 "1 case slower since an earlier run"):
        assert part in text


def test_a_slowdown_in_noise_is_dated_back_to_its_first_night(tmp_path):
    runs = nights(tmp_path, [1.08, 0.92] * 10 + [1.18] * 3)
    [row] = [row for row in rows_of("history", tmp_path) if row["change"]]
    assert (row["change"], row["run"], row["found_in"]) == ("slower", str(runs[20]), str(runs[21]))
    assert f"That began in {runs[20]}" in said(*runs[:22], "--fail-slower", "10%", code=1)


def test_the_drift_is_learned(tmp_path):
    restless = [1, 1.3, 0.8, 1.2, 0.75, 1.1, 1.35, 0.9, 1.4]
    nights(tmp_path, restless, [1] * 8 + [1.4])
    rows = rows_of("history", tmp_path, "--where", "label=l0")
    assert [row["change"] for row in rows] == [""] * 9
    assert float(rows[-1]["drift"]) == pytest.approx(0.22, abs=0.04)
    assert changes(tmp_path, "--where", "label=l1") == [""] * 8 + ["slower"]


def test_a_restless_target_does_not_hide_a_change_on_a_calm_one(tmp_path):
    nights(tmp_path, [case(steady(seconds), target="lustre") for seconds in (1, 2, 0.6, 1.5, 1, 2)],
           [1] * 5 + [1.3])
    assert changes(tmp_path)[6:] == [""] * 5 + ["slower"]


def test_one_bad_night_does_not_cost_the_history(tmp_path):
    runs = nights(tmp_path, [1] * 6 + [3, 1, 1.3])
    assert changes(*runs) == [""] * 6 + ["slower", "faster", "slower"]
    assert re.search("slower by 3.00[^:]* not last.*faster by 3.00[^:]* earlier level", said(*runs))
    assert "The gate passes" in said(*runs[:8], "--fail-slower", "10%")


def test_a_slowdown_after_one_lucky_night_is_set_against_the_old_level(tmp_path):
    nights(tmp_path, [1] * 6 + [0.5, 2])
    assert "slower by 2.00 times" in said(tmp_path, "--fail-slower", "10%", code=1)


def test_an_odd_first_night_does_not_blind_the_later_ones(tmp_path):
    nights(tmp_path, [3] + [1] * 19 + [1.5])
    assert changes(tmp_path) == ["", "faster"] + [""] * 18 + ["slower"]


def test_failures_begin_and_end_across_skips(tmp_path):
    skip = failed("skipped", "no ucx")
    runs = nights(tmp_path, [1, failed("crash"), failed("timeout"), skip, 1, skip, failed("error")])
    assert changes(*runs) == ["", "failed", "", "", "fixed", "", "failed"]
    text = said(*runs)
    assert ".XXs.sX" in text and "failed with crash: SIGSEGV" in text and "skipped: no ucx" in text
    assert "history: runs=7 cases=1 slower=0 faster=0 failed=1 fixed=0 skipped=0 failing=1" in text


def test_wrong_data_trips_the_gate_every_night(tmp_path):
    runs = nights(tmp_path, [failed("corrupt"), 1, failed("crash")] + [failed("corrupt")] * 2,
                  [failed("crash")] * 5)
    for end, news in (1, 0), (4, 1), (5, 0):
        assert f"failed={news} fixed=0 skipped=0 failing=2" in said(
            *runs[:end], "--fail-slower", "10%", code=1)


@pytest.mark.parametrize("last, flags, code, words", [
    ([1], ["--fail-slower", "10%"], 0, "The gate passes"),
    ([1.5], ["--fail-slower", "10%"], 1, "1 regression beyond 10%"),
    ([1.5, 1.5], ["--fail-slower", "10%"], 1, "1 regression"),
    ([1.5, 1.5, 1.5], ["--fail-slower", "10%"], 0, "slower since an earlier run"),
    ([1.3], ["--fail-slower", "60%"], 0, "shows 1 case slower"),
    ([1.3, 1.3, 1.3, 1.7], ["--fail-slower", "60%"], 1, "1 regression"),
    ([1.3, 1.3, 1.3, 1, 1, 1, 1.3], ["--fail-slower", "60%"], 0, "shows 1 case slower"),
    ([1.7, 1.7, 1.7, 2.2], ["--fail-slower", "60%"], 0, "shows 1 case slower"),
    ([1], ["--fail-slower", "0.1%"], 0, "Longer runs would not settle that"),
    ([0.5], ["--fail-slower", "10%"], 0, "shows 1 case faster"),
    ([1.5], [], 0, "slower=1"),
    ([failed("crash")], ["--fail-slower", "10%"], 1, "1 new failure"),
    ([failed("crash")] * 2, ["--fail-slower", "10%"], 0, "failing, though not newly"),
    ([failed("skipped")], ["--fail-slower", "10%"], 1, "skipped now"),
    ([1], ["--fail-below", "100MiB/s"], 1, "below 100 MiB/s"),
    ([1], ["--fail-below", "50MiB/s"], 0, "The gate passes"),
    ([1], ["--fail-slower", "0.1%", "--fail-unclear"], 1, "1 unclear result"),
])
def test_the_gates_judge_the_newest_run(tmp_path, last, flags, code, words):
    nights(tmp_path, [1] * 6 + last)
    assert words in said(tmp_path, *flags, "--junit", tmp_path / "junit.xml", code=code)
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", str(code))


def test_a_young_history_says_that_it_cannot_judge(tmp_path):
    runs = nights(tmp_path, [1, 5])
    assert "only one run" in said(runs[0])
    assert "not judged yet" in said(*runs, "--fail-slower", "10%")
    assert "That takes more runs" in said(*runs, "--fail-slower", "10%")
    assert "1 unclear result" in said(*runs, "--fail-unclear", code=1)


def test_a_creeping_slowdown_trips_the_gate(tmp_path):
    runs = nights(tmp_path, [1] * 6 + [1.04**night for night in range(1, 9)])
    assert "1 regression" in "".join(
        bench("history", *runs[:end], "--fail-slower", "20%", code=None).stdout
        for end in range(11, 15))


def test_json_has_the_rows_of_the_csv_and_the_documented_keys(tmp_path):
    runs = nights(tmp_path, [1, 1, 1, 1, 2], [1] * 4 + [failed("error", '"<b>\n')])
    data = json.loads(bench("history", *reversed(runs), "--json", "--fail-slower", "10%",
                            code=1).stdout)
    rows = rows_of("history", *reversed(runs))
    assert [list(row) for row in data["rows"]] == [list(row) for row in rows]
    assert [row["change"] or "" for row in data["rows"]] == [row["change"] for row in rows]
    assert [run["run_index"] for run in data["runs"]] == [4, 3, 2, 1, 0]
    [change] = data["changes"]
    assert (change["run"], change["run_before"]) == (str(runs[4]), str(runs[3]))
    assert data["rows"][-1]["reason"] == '"<b>\n' and data["gate"]["tripped"]
    manual = (ROOT / "docs" / "results.md").read_text().partition("### bench history")[2]
    documented = {"format", *re.findall(r"`(\w+)`", manual.partition("\n#")[0])}
    columns = list(rows[0])
    assert {*data, *change, *columns[:columns.index("kernel")]} - documented == set()


def test_cases_come_and_go_and_a_run_counts_once(tmp_path):
    runs = [night(tmp_path, number, *[1] * count) for number, count in enumerate((1, 2, 2, 1))]
    (tmp_path / "latest").symlink_to(runs[-1])
    (tmp_path / "notes").mkdir()
    assert len(changes(*runs, tmp_path / "latest")) == len(changes(f"{tmp_path}/")) == 6
    assert len(changes(tmp_path, "--where", "label=l1")) == 2
    assert "-..-" in said(tmp_path) and "1 case fewer than the run before" in said(tmp_path)


def test_runs_without_dates_keep_their_order(tmp_path):
    runs = [write_run(tmp_path / name, [case(steady(1))]) for name in "bca"]
    assert [row["run"] for row in rows_of("history", *runs)] == [str(run) for run in runs]


@pytest.mark.parametrize("arguments, code, cause", [
    ([], 2, "an argument is missing"), (["n99", "gone"], 2, "gone: No such file"),
    (["empty"], 2, "no summary.csv"), (["n99", "--csv", "--json"], 2, "only one of"),
    (["n99", "--where", "ranks=64"], 1, "no case is left"),
    (["n99", "--fail-slower", "10"], 2, "% sign")])
def test_a_wrong_call_names_its_cause(tmp_path, arguments, code, cause):
    night(tmp_path, 0, 1)
    (tmp_path / "empty").mkdir()
    assert cause in bench("history", *arguments, code=code, cwd=tmp_path).stderr


@pytest.mark.slurm
def test_the_nightly_job_books_its_next_night_and_fails_on_news(workspace):
    broken = workspace.folder / "fault.so"
    config = workspace.config({**SMALL, "ranks": 1, "env": {"LD_PRELOAD": str(broken),
                                                            "FAULT": "crash"}})
    manual = (ROOT / "docs" / "watch.md").read_text()
    reframe = re.search(r"assert_found\(r'(.*)', self", manual)[1]
    jube = re.search(r'type="int">(.*)</pattern>', manual)[1]

    def next_night(job):
        show = ("scontrol", "show", "job", job)
        wait_for(lambda: re.search("JobState=(COMPLETED|FAILED)", cluster.ask(*show)))
        waiting, start = cluster.ask("squeue", "--noheader", "--format=%i %S", "-t", "PD").split()
        assert start.endswith("T02:00:00")
        return (waiting, re.search(r"ExitCode=(\d+)", cluster.ask(*show))[1],
                (workspace.folder / f"bench-nightly-{job}.log").read_text())

    with slurm_cluster("SchedulerParameters=sched_interval=1,batch_sched_delay=0") as cluster:
        first = cluster.ask("env", f"PATH={BENCH.parent}:{os.environ['PATH']}", "sbatch",
                            "--parsable", f"--chdir={workspace.folder}",
                            ROOT / "scripts" / "nightly.sbatch", config)
        second, code, log = next_night(first)
        assert code == "0" and re.search(reframe, log, re.M) and re.search(jube, log)[1] == "0", log
        broken.symlink_to(PRELOADS / "faults.so")
        cluster.ask("scontrol", "update", f"JobId={second}", "StartTime=now")
        _, code, log = next_night(second)
        assert code == "1" and "failed with crash" in log and not re.search(reframe, log, re.M), log
        cluster.ask("scancel", "--name=bench-nightly")
        wait_for(lambda: not cluster.ask("squeue", "--noheader"))
    report = workspace.folder / "results" / f"nightly-{config.stem}" / "junit.xml"
    assert ElementTree.parse(report).find("testsuite").get("failures") == "1"
