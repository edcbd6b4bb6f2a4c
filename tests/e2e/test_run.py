"""The options of bench run, and what it prints and writes."""
import contextlib
import math
import os
import pty
import re
import subprocess
import termios
from pathlib import Path

import pytest
from driver_support import PRELOADS, SMALL, assert_complete, warning_tags
from harness import BENCH, ROOT, Run, Workspace, bench
from synthetic import case, steady, write_run

pytestmark = pytest.mark.stack_independent


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("run")).run(
        [{"shape": "8x8", "api": ["mpiio", "posix"], "sync": False},
         {**SMALL, "api": "pnetcdf", "filter": "zlib"}],
        "--keep", "--strict", "--set", "rounds=3", repetitions=3)


def test_the_summary_follows_from_the_samples(run):
    assert_complete(run, rounds=3, repetitions=3)
    for row in run.rows(status="ok"):
        samples = [sample for sample in run.samples if sample["case"] == row["case"]]
        times = [float(sample["total_s"]) for sample in samples]
        medians = [sorted(times[first:first + 3])[1] for first in (0, 3, 6)]
        assert float(row["time_s"]) == pytest.approx(math.prod(medians) ** (1 / 3), rel=1e-4)
        assert float(row["worst_s"]) == max(times)
        assert float(row["mib_s"]) == pytest.approx(256 / 2**20 / float(row["time_s"]), rel=1e-4)
        assert ("short" in warning_tags(row)) == (float(row["time_s"]) < 1e-3)
        assert len({sample["launch"] for sample in samples}) == 3


def test_every_column_is_documented(run):
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("results.md", "metrics.md"))
    words = set(re.findall(r"`(\w+)`", pages))
    parameters = set(re.findall(r"^  (\w+) ", bench("run", "--help").stdout, re.MULTILINE))
    assert {*run.summary[0], *run.samples[0]} - parameters - words == set()


def test_keep_leaves_one_file_a_case(run):
    files = {Path(row["file"]) for row in run.rows(status="ok")}
    assert set((run.folder.parent / "target").iterdir()) == files
    assert [file.stat().st_size for file in files] == [256, 256]


def test_a_log_gets_plain_lines_and_the_table_goes_to_standard_output(run):
    assert "round 3 of 3" in run.done.stderr and "\033" not in run.done.stderr + run.done.stdout
    assert re.search(r"^mpiio .* ok +[\d.]+ +[\d.]+-[\d.]+ ", run.done.stdout, re.MULTILINE)
    assert "3 cases: 2 ok, 1 skipped." in run.done.stdout


def test_a_terminal_gets_a_bar_that_fits_and_goes_away(workspace):
    slow = {"LD_PRELOAD": str(PRELOADS / "faults.so"), "FAULT": "sleep", "FAULT_AMOUNT": "150000"}
    config = workspace.config({**SMALL, "ranks": 1, "env": slow}, rounds=2)
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 72))
    subprocess.run([BENCH, "--config", config], cwd=workspace.folder, stderr=terminal, check=True,
                   stdout=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with open(reader, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while piece := screen.read(4096):
            shown += piece
    _, *bars, last = shown.decode().split("\r\033[K")
    assert last == "" and all(len(bar) < 72 and "\n" not in bar for bar in bars)
    assert any(re.match(r"\[#{12} {12}\]  50%  round 2 of 2: .* about \d", bar) for bar in bars)
    folder, = (workspace.folder / "results").iterdir()
    assert re.fullmatch(rf"{config.stem}-\d{{8}}-\d{{6}}", folder.name)
    assert "few rounds" in warning_tags(Run(folder).row(mib_s_lo=""))


def test_strict_fails_on_what_this_machine_lacks(workspace):
    run = workspace.run({**SMALL, "ranks": [1, 100000], "shape": "100000x1"}, "--strict", code=1,
                        oversubscribe=False)
    assert [row["status"] for row in run.summary] == ["ok", "skipped"]
    assert "--strict" in run.done.stderr


def test_a_run_in_which_nothing_can_run_fails(workspace):
    run = workspace.run({"shape": "1000000x10000000"}, code=1)
    assert "of memory" in run.row(status="skipped")["reason"]
    assert "no case could run" in run.done.stderr


def test_a_dry_run_launches_and_writes_nothing(workspace):
    matrix = {"shape": ["1024x1024", "1000000x10000000"]}
    run = workspace.run(matrix, "--dry-run", rounds=2, repetitions=3, launcher="false {command}")
    assert re.search("1 of 2 cases.* 2 rounds.* 32.0 MiB", run.done.stdout)
    assert "of memory on a node, and" in run.done.stdout
    assert not run.folder.exists() and list(workspace.target.iterdir()) == []
    workspace.run(matrix, "--dry-run", "--strict", code=1)


def test_a_dry_run_estimates_the_time_from_a_rate_that_it_states(workspace):
    def estimate(*flags, **settings):
        shown = workspace.run({"shape": "16384x16384", "dtype": "int8"}, "--dry-run", *flags,
                              rounds=10, repetitions=2, **settings).done.stdout
        return " ".join(shown.split())

    # A round is a launch, and a warm-up and two samples with their checks, of 256 MiB each.
    assert re.search("about 36 s.* assumed 500 MiB/s", estimate())
    assert "about 4 min" in estimate("--rate", "64 MiB/s")
    assert "about 25 s" in estimate(verify="last")
    assert "The budget would end it after 20" in estimate(budget="20s")
    limited = estimate("--rate", "64 MiB/s", pass_budget="1.6s")
    assert "in 4 rounds" in limited and "about 98 s" in limited
    for flags, cause in [(["--dry-run", "--rate", "fast"], "--rate: "),
                         (["--rate=1GiB/s"], "go with --dry-run"),
                         (["--dry-run", "--like", "nowhere"], "--like: ")]:
        assert cause in workspace.run(SMALL, *flags, code=2).done.stderr


def test_a_dry_run_takes_its_times_from_an_earlier_run(workspace):
    matrix = {"shape": "4096x4096"}
    [same] = re.findall(r"c[0-9a-f]{16}", workspace.run(matrix, "--dry-run").done.stdout)
    earlier = write_run(workspace.folder / "earlier", [case(steady(2), case=same)])
    shown = " ".join(workspace.run(
        [matrix, {"shape": "8192x4096"}, {"shape": "8x8", "kernel": "read"}], "--dry-run",
        "--like", earlier, rounds=2).done.stdout.split())
    for part in "about 49 s", f"1 case as fast as in {earlier}", "1 case at the", "1 case unlike":
        assert part in shown


def test_one_rank_in_all_gets_a_warning(workspace, run):
    def warning(ranks):
        matrix = {**SMALL, "ranks": ranks}
        return workspace.run(matrix, "--dry-run", oversubscribe=False).done.stderr
    assert "compares nothing collective" in warning(1)
    assert "compares nothing collective" in warning([1, 100000])
    assert "round 1" in run.done.stderr and "collective" not in run.done.stderr


@pytest.mark.parametrize("output, cause", [
    (".", "is not empty"), ("config1.yaml", "config1.yaml"), ("/proc/run", "/proc/run"),
    ("", "output")])
def test_output_overwrites_nothing(workspace, output, cause):
    config = workspace.config(SMALL)
    done = bench("--config", config, "--output", output, cwd=workspace.folder, code=2)
    assert cause in done.stderr
    assert set(workspace.folder.iterdir()) == {config, workspace.target}


def test_wrong_calls_say_what_to_do():
    assert "--config quick.yaml" in bench(code=2).stderr
    assert "did you mean --config quick.yaml" in bench("quick.yaml", code=2).stderr
    assert "quick.yaml" in bench("--config", "quik", code=2).stderr
    assert "nothing to run" in bench("--keep", code=2).stderr
    assert re.match(r"bench \d.*mpi +Open MPI", bench("--version").stdout, re.DOTALL)


@pytest.mark.stack_independent
def test_a_run_names_the_release_and_the_commit_that_made_it(workspace):
    version = bench("--version").stdout.split()[1]
    assert workspace.run({**SMALL, "api": "posix"}).record["bench"] == version
    commit = r"\+[0-9a-f]{7,}(-dirty)?" if (ROOT / ".git").exists() else ""
    assert re.fullmatch(r"\d+\.\d+\.\d+" + commit, version)
