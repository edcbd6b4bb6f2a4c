"""tune, explain and shrink on a recorded program."""
import json
import os

import numpy
import pytest
from driver_support import MPI_ENV, MPIRUN, Clock
from harness import Run, bench, compile_like_bench
from injection import fault, slow_storage

pytestmark = [pytest.mark.stack_independent, pytest.mark.in_memory]

ENV = {**MPI_ENV, "OMPI_MCA_pml": "ob1", "OMPI_MCA_odls_base_sigkill_timeout": "0"}
# Only two choices are both fast and safe, so a stall must not make the search cut one off.
PATIENT = ("--set", "budget=4m", "--set", "timeout=1m")


def slowed(microseconds):
    slow = slow_storage(call=str(microseconds))
    return {**ENV, **slow, "LD_PRELOAD": f"{slow['LD_PRELOAD']} {os.environ.get('LD_PRELOAD', '')}"}


def test_a_winner_that_changes_the_output_gives_way_to_the_next_best(workspace):
    """Each call sleeps, so ompio's 1024 a rank lose to any collective buffering."""
    program = compile_like_bench("fickle.c", workspace.folder / "fickle")
    tuned = workspace.folder / "tuned"
    done = bench("tune", "--output", tuned, "--prepare", "rm -f out", *PATIENT, "--", *MPIRUN,
                 "-n", 2, program, "out", cwd=workspace.target, env=slowed(500))
    assert (tuned / "tried-2").exists(), done.stdout
    assert Run(tuned / "tried-1").row(output="differs")["status"] == "corrupt"
    assert {row["output"] for row in Run(tuned / "tried-2").summary} == {"same"}
    assert Run(tuned / "tried-2").record["config"]["name"] == "try"
    exports = [line for line in (tuned / "settings.sh").read_text().splitlines()
               if line.startswith("export")]
    assert "unchecked" not in done.stdout and done.stdout.count("n the job script") == 1
    assert exports and all(f"  {line}\n" in done.stdout for line in exports)
    hated = os.readlink(workspace.target / "hated")
    assert not [line for line in exports if line.endswith("=" + hated)]
    assert {row["kernel"] for row in Run(tuned / "replay" / "search").summary} == {"replay"}
    assert (numpy.fromfile(workspace.target / "out", numpy.int32) == numpy.arange(2048)).all()
    assert sorted(path.name for path in workspace.target.iterdir()) == ["hated", "out"]


def test_a_winner_that_breaks_a_hazard_only_in_its_try_gives_way_too(workspace):
    """As a race does that has spared the search's check."""
    program = compile_like_bench("fickle.c", workspace.folder / "fickle")
    tuned = workspace.folder / "tuned"
    (workspace.target / "hated").symlink_to("nothing")
    slow, late = slowed(500), fault("flip", component="any", from_file=tuned / "tried-1",
                                    until_file=tuned / "tried-1" / "settings.sh")
    done = bench("tune", "--output", tuned, *PATIENT, "--", *MPIRUN, "-n", 2, program, "out",
                 cwd=workspace.target,
                 env={**slow, **late, "LD_PRELOAD": f"{late['LD_PRELOAD']} {slow['LD_PRELOAD']}"})
    assert "export" not in (tuned / "tried-1" / "settings.sh").read_text()
    assert "is not advised" in " ".join(done.stdout.split())
    assert (tuned / "tried-2").exists(), done.stdout


@pytest.mark.parametrize("words, code, message", [
    (["--set", "budgit=1m"], 2, "budget"), (["--config", "quick.yaml"], 2, "not both"),
    (["--prepare", "exit 4"], 1, "--prepare")])
def test_the_program_is_not_run_for_a_wrong_call(tmp_path, words, code, message):
    done = bench("tune", *words, "--", "touch", "ran", cwd=tmp_path, code=code)
    assert message in done.stderr and not (tmp_path / "ran").exists()


def test_the_replay_decides_what_is_safe_for_a_program_that_its_model_spares(workspace):
    """ROMIO writes this program's view wrongly, and the model has no such view."""
    program = compile_like_bench("tried.c", workspace.folder / "tried")
    seen, tuned, run = (workspace.folder / name for name in ("seen", "tuned", "run"))
    bench("record", "--output", seen, "--", *MPIRUN, "-n", 2, program, "stacked", "out",
          cwd=workspace.target, env=ENV)
    clock = Clock(workspace.folder, pace=0.1)
    done = bench("tune", "--config", seen / "config.yaml", "--output", tuned, "--set",
                 "io=ompio,romio", "--set", "timeout=1m", *clock.budget_in_launches(40),
                 env={**ENV, **clock.env})
    assert Run(tuned / "replay" / "search").rows(io="romio", status="corrupt")
    assert "io=romio gave wrong data" in done.stdout
    scripts = list(tuned.glob("settings*.sh"))
    assert tuned / "settings.sh" in scripts
    assert not [path for path in scripts if "OMPI_MCA_io=romio" in path.read_text()]

    bench("--config", seen / "replay.yaml", "--output", run, "--set", "io=ompio,romio", "--set",
          "rounds=1", "--set", "repetitions=1", "--set", "warmup=0", env=slowed(100), code=1)
    explained, = json.loads(bench("explain", run, "--json", env=slowed(100)).stdout)["cases"]
    finding = explained["findings"]
    assert finding[0]["finding"] == "small calls" and explained["baseline_s"] > 0
    named = finding[0]["remedies"] + finding[0]["withheld"]
    assert {each["applied_by"] for each in named} == {"job script"}
    assert "io=romio" in [each["remedy"] for each in finding[0]["withheld"]]
    shrunk = bench("shrink", run, Run(run).row(io="romio")["case"], "--output",
                   workspace.folder / "shrunk", env=ENV).stdout
    assert "io=ompio" in shrunk.partition("Avoided by")[2]
    assert {(row["ranks"], row["access"]) for row in Run(workspace.folder / "shrunk").summary} == {
        ("2", "")}
