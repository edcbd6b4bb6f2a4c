import array
import csv
import io
import os
import subprocess

import pytest
from driver_support import MPIRUN, Clock, wait_for
from harness import BENCH, BUILD, ROOT, Run, bench
from injection import fault, leftovers, slow_storage

pytestmark = [pytest.mark.stack_independent, pytest.mark.in_memory]

FAULTS = BUILD / "tests" / "preload" / "faults.so"
SMALL = {"shape": "256x64", "decomp": "cols", "sync": False}


def tune(workspace, matrix, code=0, env=None, **settings):
    config = workspace.config(matrix, **{"budget": "4m", "timeout": "1m", **settings})
    output = workspace.folder / "tuned"
    return Run(output, bench("tune", "--config", config, "--output", output, code=code, env=env))


def with_fault(**variables):
    return {**SMALL, "env": {"LD_PRELOAD": str(FAULTS), **variables}}


def run_example(workspace, setup):
    """Runs the example of aggregation after these shell commands, and checks its file."""
    subprocess.run(["mpicc", "-Wall", "-Werror", ROOT / "docs" / "aggregate.c", "-o", "aggregate"],
                   cwd=workspace.folder, check=True)
    done = subprocess.run(["sh", "-ec", f"{setup}; {' '.join(MPIRUN)} -n 3 ./aggregate out.dat"],
                          cwd=workspace.folder, env={"PATH": os.environ["PATH"]}, timeout=60,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (workspace.folder / "out.dat").read_bytes() == array.array("i", range(50000)).tobytes()
    return done.stderr


def test_confirms_a_gain_in_fresh_rounds_and_prints_a_recipe_that_works(workspace):
    """The delay is only in calls of the workload's size, and so spares the hazards."""
    slow = with_fault(FAULT="sleep", FAULT_AMOUNT=200000, FAULT_BYTES=256 * 64 * 4)
    run = tune(workspace, {**slow, "ranks": 1}, warmup=0)
    assert "Confirmed:" in run.done.stdout
    tuned = run.row(label="tuned")
    assert tuned["access"] in ("aggregate", "independent") and tuned["verified"] == "yes"
    assert int(tuned["rounds"]) >= 3
    search = Run(run.folder / "search")
    assert {row["access"] for row in search.summary} == {"collective", "independent", "aggregate"}
    assert not {row["case"] for row in search.samples} & {row["case"] for row in run.samples}
    # The slow cases get a second round only later, as rivals for the unchanged program.
    last_fast = max(at for at, row in enumerate(search.samples) if row["access"] != "collective")
    assert {row["round"] for row in search.samples[:last_fast]
            if row["access"] == "collective"} == {"1"}

    compared = bench("compare", run.folder, "--by", "label", "--best", "--csv").stdout
    # The best setting for an unchanged program has a row too, whose gain is only noise here.
    assert [row["verdict"] for row in csv.DictReader(io.StringIO(compared))
            if "tuned" in row.values()] == ["faster"]
    assert tuned["case"] in bench("--config", run.folder / "tuned.yaml", "--dry-run").stdout
    exports = [line for line in run.done.stdout.splitlines() if line.startswith("  export ")]
    shell = subprocess.run(["sh", "-ec", "\n".join([*exports, "echo $OMPI_MCA_pml $FAULT"])],
                           capture_output=True, text=True, check=True)
    assert shell.stdout == "ob1 sleep\n"
    assert "With no change to the program:" in run.done.stdout
    assert "cannot be resumed" in bench("--resume", run.folder, code=2).stderr
    assert not list(workspace.target.iterdir())


def test_discards_what_is_fast_because_it_loses_data(workspace):
    run = tune(workspace, with_fault(FAULT="drop", FAULT_IN="MPI_File_write_at"), verify=False)
    dropped = Run(run.folder / "search").rows(access="aggregate")
    assert dropped and {row["status"] for row in dropped} == {"corrupt"}
    assert {row["access"] for row in run.summary} == {"collective"}
    assert "discarded" in run.done.stdout


def test_what_gave_wrong_data_is_not_advised_in_any_variant(workspace):
    """ompio's many calls are slow, and ROMIO stores a wrong bit, but only in collective calls."""
    slow = slow_storage(call=1000)
    run = tune(workspace, {**SMALL, "env": {
        **slow, "LD_PRELOAD": f"{FAULTS} {slow['LD_PRELOAD']}", "FAULT": "flip",
        "FAULT_IO": "romio"}}, warmup=0)
    assert Run(run.folder / "search").rows(io="romio", access="collective", status="corrupt")
    assert "io=romio gave wrong data" in run.done.stdout
    assert run.row(label="tuned")["io_used"] == "ompio"
    assert "romio" not in {row["io_used"] for row in run.summary}
    scripts = "".join(path.read_text() for path in run.folder.glob("settings*.sh"))
    assert "export OMPI_MCA_pml" in scripts
    assert "OMPI_MCA_io=romio" not in scripts and "two_phase" not in scripts
    for row in Run(run.folder / "search").summary:
        assert row["fcoll"] != "two_phase"
        assert "num_aggregators=2" not in row["mca"] or "datasieving=0" in row["mca"]


def test_a_setting_that_breaks_a_hazard_gives_way_to_the_next_best(workspace):
    """The fastest environment damages only MPI-IO, which this workload does not use."""
    def slow(microseconds):
        return fault("sleep", "pwrite", bytes=256 * 64 * 4, amount=microseconds)
    harmful = fault("flip")
    run = tune(workspace, [{**SMALL, "api": "posix", "ranks": 1, "env": env} for env in (
        slow(500000), harmful, slow(100000))], warmup=0, env=Clock(workspace.folder, pace=0.1).env)
    assert "FAULT_AMOUNT=100000" in run.row(label="tuned")["env"]
    said = " ".join(run.done.stdout.split())
    assert "not advised. It breaks" in said
    assert "flip" not in (run.folder / "settings.sh").read_text()


def test_finds_a_way_round_a_default_that_crashes_among_the_configs_cases(workspace):
    matrix = with_fault(FAULT="crash", FAULT_IN="pwrite", FAULT_MIN_BYTES=32768)
    run = tune(workspace, {**matrix, "api": "posix", "ranks": 1, "steps": [1, 4], "pml": "ucx"})
    assert run.row(label="default")["status"] == "crash"
    assert run.row(label="tuned")["status"] == "ok"
    assert "crash" in run.done.stdout and "/* steps: 4 */" in run.done.stdout

    # Its advice must work for another program, in an environment that has nothing else.
    output = run_example(workspace, f". {run.folder}/settings.sh; unset LD_PRELOAD; "
                                    "export OMPI_MCA_pml_base_verbose=10")
    assert "component ucx selected" in output


def test_goes_straight_to_the_remedies_when_the_default_is_cut_off(workspace):
    """Each launch takes a minute, so the search soon has used its share."""
    clock = Clock(workspace.folder)
    matrix = {**with_fault(FAULT="overdue"), "shape": "2048x1024", "io": "ompio"}
    run = tune(workspace, matrix, timeout="50s", budget="16m", env=clock.env,
               launcher=clock.launcher(clock.skip_command(60)))
    assert run.row(label="default")["status"] == "timeout"
    assert "cut off after 50.0 s" in " ".join(run.done.stdout.split())
    assert [(row["access"], row["io"]) for row in Run(run.folder / "search").summary[1:3]] == [
        ("aggregate", "ompio"), ("collective", "romio")]


def test_says_when_there_is_no_gain(workspace):
    """Each call sleeps. The default makes one, and its only rival, `aggregate`, one a MiB."""
    run = tune(workspace, {**SMALL, "shape": "2048x1024", "api": "posix", "ranks": 1,
                           "env": slow_storage(call=50000)})
    assert "aggregate" in [row["access"] for row in Run(run.folder / "search").rows(status="ok")]
    assert "No gain" in run.done.stdout and "export" not in run.done.stdout
    assert not (run.folder / "tuned.yaml").exists()
    assert "export OMPI_MCA_pml=ob1" in (run.folder / "settings.sh").read_text()


def test_a_switch_in_the_configs_env_is_checked_like_any_other(workspace):
    run = tune(workspace, {**SMALL, "api": "posix", "ranks": 1, "env": {"OMPI_MCA_io": "^ompio"}})
    script = (run.folder / "settings.sh").read_text()
    assert "export OMPI_MCA_io=" in script and "io=romio" in script and "programs that" in script


@pytest.mark.parametrize("matrix, message", [
    ({"shape": ["8x8", "16x16"]}, "shape is both 8x8 and 16x16"),
    ({"shape": "8x8", "kernel": "alltoallw"}, "not alltoallw"),
])
def test_refuses_what_is_not_one_workload(workspace, matrix, message):
    run = tune(workspace, matrix, code=2)
    assert message in run.done.stderr and not run.folder.exists()


def test_claims_no_gain_when_the_budget_leaves_no_fresh_rounds(workspace):
    """The budget ends in the fourth launch, when a far faster setting has been seen."""
    clock = Clock(workspace.folder)
    fourth = f"test ! -e {workspace.folder}/tuned/search/logs/launch-4.log"
    run = tune(workspace, {**with_fault(FAULT="sleep", FAULT_AMOUNT=500000), "ranks": 1}, code=None,
               warmup=0, env=clock.env,
               launcher=clock.launcher(f"{fourth} || {clock.skip_command(240)}"))
    assert Run(run.folder / "search").rows(access="aggregate", status="ok")
    assert "share of the budget" in run.done.stdout
    assert "Confirmed" not in run.done.stdout and not (run.folder / "tuned.yaml").exists()


def test_gives_no_verdict_when_only_the_default_was_tried(workspace):
    clock = Clock(workspace.folder)
    launcher = clock.launcher(f"mkdir '{workspace.folder}/used' 2>/dev/null || "
                              f"{{ {clock.skip_command(240)}; exec sleep 600; }}")
    run = tune(workspace, SMALL, env=clock.env, launcher=launcher)
    assert Run(run.folder / "search").row(status="ok")["access"] == "collective"
    assert "No verdict" in run.done.stdout and "No gain" not in run.done.stdout


def test_resume_removes_the_scratch_files_of_a_killed_search_but_not_of_a_running_one(workspace):
    output = workspace.folder / "tuned"
    config = workspace.config({**with_fault(FAULT="hang"), "ranks": 1}, timeout="1m")
    mine = workspace.target / "bench-mine.1"
    mine.mkdir()
    with subprocess.Popen([BENCH, "tune", "--config", config, "--output", output],
                          stdin=subprocess.DEVNULL, start_new_session=True) as driver:
        try:
            wait_for(lambda: list(workspace.target.glob("bench-*/*/*")))
            scratch, = set(workspace.target.iterdir()) - {mine}
            assert "removed" not in bench("--resume", output, code=2).stderr and scratch.exists()
        finally:
            driver.kill()
    # The workers try to remove the files when their driver dies, but mpirun may kill them first.
    wait_for(lambda: all(each.name != "cmdline"
                         for each in leftovers(Run(output / "search"), workspace.target)))
    scratch.mkdir(exist_ok=True)
    (scratch / "data").write_text("left")
    assert "removed" in bench("--resume", output, code=2).stderr
    assert leftovers(Run(output / "search"), workspace.target) == [mine]
