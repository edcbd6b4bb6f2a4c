"""However a run ends, its samples stay, and --resume measures just the rest."""
import os
import shutil
import signal

import pytest
import yaml
from driver_support import (MPIRUN, SMALL, Clock, assert_complete, held_run, leftovers, script,
                            warning_tags)
from harness import Run, Workspace, bench
from injection import fault

pytestmark = pytest.mark.stack_independent

TWO_CASES = {**SMALL, "label": ["a", "b"]}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_keeps_the_samples_and_resume_adds_the_rest(workspace, number):
    config = workspace.config(TWO_CASES, rounds=2, repetitions=2)
    with held_run(workspace, config, 6, samples=3) as run:
        assert leftovers(run, workspace.target)
        assert "still going on" in bench("--resume", run.folder, code=2).stderr
        os.kill(run.driver, number)
        code = run.wait()
        run.wait_until_gone()
    kept = run.samples
    assert len(kept) == 3
    if number != signal.SIGKILL:
        assert code == 128 + number and f"bench --resume {run.folder}" in run.output
        assert sorted(row["samples"] for row in run.summary) == ["0", "2"]
        assert leftovers(run, workspace.target) == []
    bench("--resume", run.folder)
    assert_complete(run, rounds=2, repetitions=2)
    assert len(run.rows(status="ok")) == 2 and run.samples[:3] == kept
    assert leftovers(run, workspace.target) == []


def test_ranks_end_by_themselves_when_their_launcher_outlives_the_driver(workspace):
    launcher = script(workspace.folder / "launcher",
                      f'{" ".join(MPIRUN)} -n 2 "$@" 2>&1 | {{ cat; cat >/dev/null; }}')
    config = workspace.config(SMALL, repetitions=100000, launcher=[str(launcher), "{command}"])
    with held_run(workspace, config, 2) as run:
        os.kill(run.driver, signal.SIGKILL)
        run.release()
        run.wait_until_gone()
    assert leftovers(run, workspace.target) == []


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("original")).run(TWO_CASES, rounds=2, repetitions=2)


@pytest.fixture
def finished(original, tmp_path):
    return Run(shutil.copytree(original.folder, tmp_path / "copy"))


def test_resuming_a_finished_run_changes_nothing(original, finished):
    bench("--resume", finished.folder)
    assert finished.samples == original.samples and finished.record == original.record
    assert finished.summary == original.summary
    assert len(list(finished.folder.glob("logs/launch-*.log"))) == 2


@pytest.mark.parametrize("torn", [["samples"], ["journal"], ["samples", "journal"]])
def test_a_torn_last_line_is_measured_again(original, finished, torn):
    for name in torn:
        path = finished.folder / f"{name}.csv"
        path.write_bytes(path.read_bytes()[:-5])
    bench("--resume", finished.folder)
    assert_complete(finished, rounds=2, repetitions=2)
    assert finished.samples[:-1] == original.samples[:-1]
    assert finished.samples[-1]["launch"] == ("3" if "samples" in torn else "2")


@pytest.mark.parametrize("name, old, new, cause", [
    ("run.yaml", "format: 1", "format: 99", "use a newer one"),
    ("run.yaml", "Open MPI v", "Open MPI v0.", "must not be mixed"),
    ("run.yaml", "\nid: ", "\nid: ../", "is damaged"),
    ("run.yaml", "64x64", "64x65", "does not give this case"),
    ("journal.csv", ",ok,", ",fine,", "this is no status")])
def test_a_damaged_run_is_refused_untouched(finished, name, old, new, cause):
    path = finished.folder / name
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    before = {file: file.read_bytes() for file in finished.folder.glob("*.*")}
    assert cause in bench("--resume", finished.folder, code=2).stderr
    assert before == {file: file.read_bytes() for file in finished.folder.glob("*.*")}


def test_other_tuning_variables_are_refused(finished):
    done = bench("--resume", finished.folder, code=2, env={"OMPI_MCA_io": "^ompio"})
    assert "made with OMPI_MCA_io unset" in done.stderr
    path = finished.folder / "run.yaml"
    path.write_text(yaml.safe_dump({**finished.record,
                                    "environment": {"inherited": {"ROMIO_HINTS": "mine"}}}))
    assert "ROMIO_HINTS set to mine" in bench("--resume", finished.folder, code=2).stderr
    bench("--resume", finished.folder, env={"ROMIO_HINTS": "mine", "UCX_NET_DEVICES": "lo"})


@pytest.mark.parametrize("name, old, new, change", [
    ("journal.csv", ",ompio,", ",romio,", "io_used changed from romio to ompio in round 3"),
    ("samples.csv", ",16384,16384,", ",16384,4096,", "size changed from 4.00 KiB to 16.0 KiB")])
def test_rounds_that_measured_something_else_are_flagged(finished, name, old, new, change):
    for file, before, after in (name, old, new), ("run.yaml", "rounds: 2", "rounds: 3"):
        path = finished.folder / file
        path.write_bytes(path.read_bytes().replace(before.encode(), after.encode()))
    bench("--resume", finished.folder)
    assert [change in row["warnings"] for row in finished.summary] == [True, True]


def test_rounds_are_added_to_a_finished_run_and_never_taken_away(original, finished):
    for rounds, cause in (1, "has 2 rounds already"), ("many", "--set rounds=many"):
        assert cause in bench("--resume", finished.folder, f"--set=rounds={rounds}", code=2).stderr
    assert finished.record == original.record
    bench("--resume", finished.folder, "--set", "rounds=3")
    assert_complete(finished, rounds=3, repetitions=2)
    assert finished.samples[:len(original.samples)] == original.samples
    assert finished.record["config"] == {**original.record["config"], "rounds": 3}
    assert all(row["mib_s_lo"] for row in finished.summary)


@pytest.mark.in_memory
def test_slow_workloads_get_few_rounds_until_the_budget_for_a_pass_is_lifted(workspace):
    slow = fault("sleep", "pwrite", bytes=4 * 32 * 32, amount=300000)
    run = workspace.run({"ranks": 1, "api": "posix", "sync": False, "shape": ["8x8", "32x32"],
                         "env": slow}, rounds=4, warmup=0, pass_budget="150ms")
    assert [row["rounds"] for row in run.summary] == ["4", "3"]
    assert "1 case had fewer than 4 rounds" in run.done.stdout
    assert "compares nothing collective" in run.done.stderr
    bench("--resume", run.folder)
    assert [row["rounds"] for row in run.summary] == ["4", "3"]
    bench("--resume", run.folder, "--set", "pass_budget=none")
    assert_complete(run, rounds=4)


def test_resume_takes_only_a_run(finished, tmp_path):
    assert "--set" in bench("--resume", finished.folder, "--set", "seed=9", code=2).stderr
    assert "--set" in bench("--resume", finished.folder, "--set", "rounds.x=9", code=2).stderr
    assert "run.yaml" in bench("--resume", tmp_path / "none", code=2).stderr
    assert not (tmp_path / "none").exists()


def test_the_budget_ends_even_a_launch_that_is_stuck(workspace):
    clock = Clock(workspace.folder)
    with held_run(workspace, workspace.config(SMALL, budget="100s"), 1, env=clock.env) as run:
        clock.skip(100)
        assert run.wait() == 1
        run.wait_until_gone()
    assert run.row(status="skipped")["reason"] == "not run: the budget was used up"
    assert leftovers(run, workspace.target) == []


def test_precision_takes_ten_rounds_at_least(workspace):
    run = workspace.run({**TWO_CASES, "ranks": 1, "sync": False}, precision="900%", repetitions=3)
    assert_complete(run, rounds=10, repetitions=3)
    for row in run.summary:
        assert float(row["mib_s_lo"]) < float(row["mib_s"]) < float(row["mib_s_hi"])
        assert "few rounds" not in warning_tags(row)
    first_cases = {row["round"]: row["case"] for row in reversed(run.samples)}
    assert len(set(first_cases.values())) == 2


def test_precision_stops_at_the_budget_and_says_that_it_fell_short(workspace):
    clock = Clock(workspace.folder)
    run = workspace.run({**SMALL, "ranks": 1}, precision="0.001%", budget="200s", env=clock.env,
                        launcher=clock.launcher(clock.skip_command(55)))
    assert "the budget was used up" in run.done.stdout
    assert "few rounds" in warning_tags(run.row(status="ok", verified="yes"))
    assert leftovers(run, workspace.target) == []
