"""No command lets a setting out that is unsafe, nor an unchecked one without saying so."""
import json
import os
import re
import subprocess

import pytest
import yaml
from driver_support import MPI_ENV, MPIRUN, Clock
from harness import BUILD, Run, bench, compile_like_bench
from injection import fault, leftovers
from synthetic import case, rows_of, steady, write_run

pytestmark = pytest.mark.stack_independent

MANIFEST = {"versions": {"mpi": "Open MPI v4.1.4"}}
PRELOADS = " ".join(f"{BUILD}/tests/preload/{name}.so"
                    for name in ("slow_storage", "faults", "nap"))
SLOW = {"LD_PRELOAD": PRELOADS, "SLOW_SYNC": "900000"}
ADVISES = r"(?:[Uu]se|Prefer|export) \S*"


def outputs(folder, axis):
    """What each command that gives advice says of the folder, on one line."""
    commands = [("compare", *flags) for flags in (
        [], ["--shell"], ["--json"], ["--by", axis], ["--by", axis, "--overall"],
        ["--by", axis, "--overall", "--shell"], ["--by", axis, "--overall", "--json"])]
    said = {words: bench(words[0], folder, *words[1:]).stdout for words in commands}
    return {words: " ".join(text.split()) for words, text in said.items()}


@pytest.mark.parametrize("axis, usual, unsafe, safe, record", [
    ("fcoll", "default", "two_phase", "dynamic", {}),
    ("mca", "", "io_ompio_num_aggregators=2", "io_ompio_bytes_per_agg=4096", {}),
    ("io", "ompio", "romio", None, {"file_systems": {"tmp": {"path": "/data/12:00"}}}),
    ("io", "ompio", "romio", None, {"file_systems": {"tmp": {"mount_options": "rw,noflock"}}}),
    ("io", "ompio", "romio", None, {"config": {"name": "replay"}})])
def test_an_old_folder_never_yields_an_unsafe_setting(tmp_path, axis, usual, unsafe, safe, record):
    seconds = {usual: 4, unsafe: 1, **({safe: 2} if safe else {})}
    folder = write_run(tmp_path / "run", [case(steady(time), **{axis: value})
                                          for value, time in seconds.items()], **MANIFEST, **record)
    for words, text in outputs(folder, axis).items():
        assert unsafe in text and not re.search(ADVISES + unsafe, text), words
        if safe:
            assert re.search(ADVISES + safe, text), words
            assert "unchecked" in text and "doctor --check" in text, words
    planned = " ".join(bench("plan", folder, "--size", "64MiB").stdout.split("\n\n")[-1].split())
    assert "tmp" in planned and unsafe not in planned.partition("not advised")[0].split(". ")[0]


def test_the_best_of_each_target_is_a_safe_one(tmp_path):
    folder = write_run(tmp_path / "run", [
        case(steady(seconds * slower), target=target, fcoll=fcoll)
        for target, slower in (("tmp", 1), ("disk", 3))
        for fcoll, seconds in (("default", 4), ("dynamic", 2), ("two_phase", 1))], **MANIFEST)
    text = " ".join(bench("compare", folder, "--by", "target", "--best").stdout.split())
    assert "unchecked" in text and "two_phase" in text
    [pair] = rows_of("compare", folder, "--by", "target", "--best")
    assert pair["baseline_tunables"] == pair["tunables"] == "fcoll=dynamic"


def timed_by(clock):
    return {**SLOW, **clock.env, "LD_PRELOAD": f"{PRELOADS} {clock.env['LD_PRELOAD']}"}


def planted(workspace, clock, *settings, **more):
    """The default is slow to sync, which the case does and no hazard."""
    run = workspace.run({"shape": "64x64", "env": [{}, *settings]}, env=timed_by(clock),
                        rounds=4, warmup=0, **more)
    assert not leftovers(run, workspace.target)
    return run


@pytest.mark.in_memory
def test_a_run_advises_the_next_best_setting_and_stores_the_check(workspace):
    """The fastest setting flips a bit in calls of a size that only a hazard has."""
    clock = Clock(workspace.folder, pace=0.1)  # so that the check has time on any machine
    run = planted(workspace, clock, {"SLOW_SYNC": 50000, "FAULT": "flip", "FAULT_BYTES": 1000},
                  {"SLOW_SYNC": 200000})
    said = " ".join(run.done.stdout.split())
    script = (run.folder / "settings.sh").read_text()
    assert "export SLOW_SYNC=200000" in script and "export FAULT=flip" not in script
    assert re.search(r"FAULT=flip\S* .*breaks programs that", said) and "unchecked" not in said
    outcomes = run.record["hazards"]["target=tmp ranks=2"]
    assert outcomes["default"]["colon"] == "ok" and len(outcomes) >= 3
    check = json.loads(bench("compare", run.folder, "--json").stdout)["check"]
    assert check["outcome"] == "checked"

    checks = sorted(run.folder.glob("hazards-*"))
    bench("--resume", run.folder, "--set", "rounds=5", env=SLOW)
    assert sorted(run.folder.glob("hazards-*")) == checks and run.record["hazards"]

    (run.folder / "run.yaml").write_text(yaml.safe_dump({**run.record, "hazards": {}}))
    assert f"doctor --check {run.folder}" in bench("compare", run.folder, "--shell").stdout
    assert "refused" in bench("doctor", "--check", run.folder, env=SLOW).stdout
    assert "unchecked" not in bench("compare", run.folder, "--shell").stdout
    assert "export SLOW_SYNC=200000" in (run.folder / "settings.sh").read_text()


@pytest.mark.in_memory
@pytest.mark.parametrize("kind, outcome", [("late", "ok"), ("overdue", "timeout")])
def test_a_hazard_that_passes_alone_has_failed_unless_it_was_only_slow(workspace, kind, outcome):
    """Strikes the writes of `locks`, in a launch that has seen those of `colon`. Without a delay of
    its own, the faster setting would be too noisy to be advised."""
    setting = {**fault(kind, "pwritev", after_bytes=1000, amount=5000), "SLOW_SYNC": 100000}
    setting["LD_PRELOAD"] += " " + PRELOADS
    run = planted(workspace, Clock(workspace.folder, pace=0.1), setting)
    [trial] = [row for row in Run(run.folder / "hazards-1").rows(hazard="locks") if row["env"]]
    assert "passed alone" in trial["warnings"]
    outcomes = run.record["hazards"]["target=tmp ranks=2"]
    assert [outcomes[name]["locks"] for name in outcomes if "FAULT" in name] == [outcome]
    script = (run.folder / "settings.sh").read_text()
    assert (f"\nexport FAULT={kind}\n" in script) == (outcome == "ok")


@pytest.mark.in_memory
def test_a_check_that_runs_out_of_time_clears_nothing(workspace):
    """The first launch of hazards under the faster setting takes the check's ten seconds."""
    clock = Clock(workspace.folder, pace=0.1)
    checking = f'[ -d {workspace.folder}/run1/hazards-1 ] && echo "$SLOW_SYNC $*" | grep -qw 60000'
    run = planted(workspace, clock, {"SLOW_SYNC": 60000},
                  launcher=clock.launcher(f"{checking} && {clock.skip_command(10)}"))
    assert "did not finish" in run.done.stderr
    script = (run.folder / "settings.sh").read_text()
    assert "unchecked" in script and "\n# export SLOW_SYNC=60000\n" in script
    assert all(line.startswith("#") for line in script.splitlines())
    assert bench("compare", run.folder, "--shell").stdout == script


def test_the_sites_hints_stay_when_advice_is_sourced(tmp_path):
    folder = write_run(tmp_path / "run", [
        case(steady(seconds), io="romio", hints=hints)
        for seconds, hints in ((2, ""), (1, "cb_nodes=2"))], **MANIFEST)
    (tmp_path / "settings.sh").write_text(bench("compare", folder, "--shell").stdout)
    (tmp_path / "site").write_text("cb_nodes 1\nromio_ds_write disable\n")
    hints = subprocess.run(
        ["sh", "-ec", 'ROMIO_HINTS=site; . ./settings.sh; . ./settings.sh; cat "$ROMIO_HINTS"'],
        cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()
    assert hints[0] == "cb_nodes 2" and "romio_ds_write disable" in hints


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_like_bench("hazards.c", tmp_path_factory.mktemp("programs") / "hazards")


@pytest.mark.parametrize("use, name, ranks, axis, usual, harmful", [
    ("padded-struct", "out", 2, "fcoll", "default", "two_phase"),
    ("padded-struct", "out_00:00", 2, "io", "ompio", "romio"),
    ("stacked-view", "out", 2, "io", "ompio", "romio"),
    ("nonblocking-cyclic", "out", 2, "io", "ompio", "romio"),
    ("holes", "out", 2, "io", "ompio", "romio"),
    ("small-writes", "out", 4, "mca", "", "io_ompio_num_aggregators=2")])
def test_a_recorded_program_is_still_right_under_the_advice(tmp_path, program, use, name, ranks,
                                                            axis, usual, harmful):
    """A short search may find no gain. So it also gets the advice of a made-up run of its model,
    in which the setting that damages it is far ahead."""
    env = {**MPI_ENV, "OMPI_MCA_pml": "ob1"}
    command = [*MPIRUN, "-n", str(ranks), program, use, tmp_path / name, "100"]
    bench("record", "--output", "seen", "--", *command, cwd=tmp_path, env=env)
    clock = Clock(tmp_path, pace=0.1)
    bench("tune", "--config", "seen/replay.yaml", *clock.budget_in_launches(12), "--set",
          "timeout=1m", "--output", "tuned", cwd=tmp_path, env={**env, **clock.env}, code=None)
    folder = write_run(tmp_path / "run", [
        case(steady(seconds), ranks=ranks, **{axis: value})
        for seconds, value in ((9, usual), (1, harmful))],
        **MANIFEST, **yaml.safe_load((tmp_path / "seen" / "program.yaml").read_text()))
    advice = bench("compare", folder, "--shell").stdout
    assert harmful in advice and not re.search(ADVISES + harmful, advice)
    (tmp_path / "advice.sh").write_text(advice)
    script = '. tuned/settings.sh; . ./advice.sh; exec "$@"'
    assert subprocess.run(["sh", "-ec", script, "sh", *command], cwd=tmp_path, text=True,
                          env={**os.environ, **env}, capture_output=True).stdout == "0 wrong\n"
