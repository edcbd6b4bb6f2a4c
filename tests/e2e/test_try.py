"""bench try, on programs that do not check their own output."""
import json
import os
import shutil
import signal
import subprocess

import h5py
import numpy
import pytest
from driver_support import (MPI_ENV, MPIRUN, PRELOADS, Clock, process_file, processes_with,
                            slurm_cluster, wait_for)
from harness import BENCH, Run, bench, compile_like_bench
from injection import slow_storage
from synthetic import case, rows_of, steady, write_run

ENV = {**MPI_ENV, "OMPI_MCA_pml": "ob1", "OMPI_MCA_odls_base_sigkill_timeout": "0"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_like_bench("tried.c", tmp_path_factory.mktemp("program") / "tried")


def attempt(folder, *words, code=0, before=(), rounds=1, env=None):
    done = bench("try", "--output", folder / "tried", "--set", f"rounds={rounds}", *words,
                 code=code, cwd=folder, env={**ENV, **(env or {})}, before=before)
    done.words = " ".join(done.stdout.split())
    return Run(folder / "tried", done)


def on(ranks, *command):
    return ("--", *MPIRUN, "-n", ranks, *command)


def outcome(run, **wanted):
    row = run.row(**wanted)
    return row["status"], row["output"]


def assert_romio_breaks_stacked_view(run, path):
    assert outcome(run, io="default") == outcome(run, io="ompio") == ("ok", "same")
    assert outcome(run, io="romio") == ("corrupt", "differs")
    assert path.name in run.row(io="romio")["reason"]
    values = numpy.fromfile(path, numpy.int32)
    assert values.size == 3 * 1024 * 8 and (values == numpy.arange(values.size)).all()
    assert "romio" not in (run.folder / "settings.sh").read_text()
    assert not (run.folder / "trial-files.txt").exists()


def test_a_setting_that_changes_the_output_is_wrong_data_and_the_right_file_stays(
        tmp_path, program):
    run = attempt(tmp_path, "--set", "io=ompio,romio", "--prepare", "rm -f out",
                  *on(4, program, "stacked", "out"), code=1)
    assert_romio_breaks_stacked_view(run, tmp_path / "out")
    own = run.row(io="default")
    assert (own["kernel"], own["ranks"], own["io_used"]) == ("program", "4", "ompio")
    assert 0 < float(own["time_s"]) < float(own["wall_s"])
    assert own["compared_bytes"] == own["bytes"] == str(3 * 1024 * 32)
    assert "will take about" in run.done.stderr
    gate = bench("compare", run.folder, "--by", "io", "--fail-below", "1B/s", code=1)
    assert "corrupt" in gate.stdout


@pytest.mark.parametrize("kind, ranks, usual",
                         [("hdf5", 2, "same"), ("classic-random", 1, "varies")])
def test_a_stamp_a_log_or_a_random_variable_hides_no_change(tmp_path, program, kind, ranks, usual):
    run = attempt(tmp_path, "--set", "env.TRIAL=[harmless,wrong,rescaled]",
                  *on(ranks, program, kind, "out.nc"), code=1)
    assert outcome(run, env="") == outcome(run, env="TRIAL=harmless") == ("ok", usual)
    assert outcome(run, env="TRIAL=wrong") == ("corrupt", "differs")
    assert "out.nc (1 of 3 variables: fragile)" in run.row(env="TRIAL=wrong")["reason"]
    assert "(1 of 3 variables: steady)" in run.row(env="TRIAL=rescaled")["reason"]
    harmless = run.row(env="TRIAL=harmless")
    assert int(harmless["compared_bytes"]) == 4096 * ranks * (3 if usual == "same" else 2)
    assert "run.log" in harmless["warnings"] and ("noise" in harmless["warnings"]) == (ranks == 1)
    assert "The output is unchanged" not in run.done.words and "could be compared" in run.done.words


@pytest.mark.stack_independent
@pytest.mark.parametrize("script, usual, tried", [
    ("$0 plain kept-$$", "same", ("corrupt", "differs")),
    ("$0 in-place out", "same", ("corrupt", "differs")),
    ("TRIAL= $0 plain kept; $0 plain part; mv part.0 'a b'", "", ("ok", ""))])
def test_a_new_name_an_old_file_or_a_move_never_passes_for_the_same(
        tmp_path, program, script, usual, tried):
    run = attempt(tmp_path, "--set", "env.TRIAL=wrong", "--", "sh", "-c", script, program,
                  code=int(tried[0] != "ok"))
    assert outcome(run, env="") == ("ok", usual) and outcome(run, env="TRIAL=wrong") == tried
    assert ("still in out" in run.done.words) == ("in-place" in script)
    assert ("part.0 was gone" in run.done.words) == ("mv" in script)
    assert "The output is unchanged" not in run.done.words


@pytest.mark.stack_independent
@pytest.mark.parametrize("runs, wanted", [(3, ("error", "")), (7, ("corrupt", "differs"))])
def test_a_difference_is_kept_when_try_ends_early(tmp_path, program, runs, wanted):
    run = attempt(tmp_path, "--set", "env.TRIAL=[wrong,harmless]", "--prepare",
                  f"echo >>count; test $(wc -l <count) -le {runs}", "--", program, "plain", "out",
                  rounds=3, code=1)
    assert outcome(run, env="TRIAL=wrong") == wanted


@pytest.mark.stack_independent
def test_only_runs_of_one_command_are_paired(tmp_path):
    runs = []
    for name, script in ("a", "true [a, b]"), ("b", "true [a, b]"), ("c", "sleep 0"):
        (tmp_path / name).mkdir()
        runs.append(attempt(tmp_path / name, "--set", "env.A=1", "--", "sh", "-c", script,
                            "--token", "s3cr3t"))
    assert runs[0].row(env="")["command"] == "sh -c 'true [a, b]' --token '(hidden)'"
    assert len(rows_of("compare", runs[0].folder, runs[1].folder)) == 2
    assert "command" in bench("compare", runs[0].folder, runs[2].folder, code=1).stderr


@pytest.mark.stack_independent
def test_each_script_keeps_its_own_hints(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(
            f'echo "hint {name}" >hints; export OMPI_MCA_io=romio321 ROMIO_HINTS=$PWD/hints\n')
    attempt(tmp_path, "--settings", "a", "--settings", "b", "--",
            "sh", "-c", 'cat "${ROMIO_HINTS-/dev/null}" >>seen')
    assert (tmp_path / "seen").read_text() == "hint a\nhint b\n"


def assert_failures_are_results(run, program):
    assert outcome(run, env="") == ("ok", "same")
    for trial, status in ("crash", "crash"), ("hang", "timeout"):
        row = run.row(env=f"TRIAL={trial}")
        assert row["status"] == status and str(program) in (run.folder / row["log"]).read_text()
    assert run.row(env="TRIAL=crash")["failed_signal"] == "SIGSEGV"
    assert processes_with(program) == {}


def test_a_crash_a_hang_and_an_exit_status_are_results_that_leave_no_process(tmp_path, program):
    script = f"setsid {' '.join(MPIRUN)} -n 2 {program} plain out & wait $! # {program}"
    run = attempt(tmp_path, "--set", "env.TRIAL=[crash,hang,exit]", "--set", "timeout=1m",
                  "--", "sh", "-c", script, code=1, env=Clock(tmp_path).env)
    assert_failures_are_results(run, program)
    assert "exit status 3" in run.row(env="TRIAL=exit", status="error")["reason"]
    assert (tmp_path / "hanging").exists() and "came from a trial" in run.done.words


def test_a_setting_that_never_reaches_the_program_is_not_judged(tmp_path, program):
    run = attempt(tmp_path, "--set", "io=ompio,romio", "--set", "mca.io_ompio_bites_per_agg=64",
                  *on(1, "--mca", "io", "ompio", program, "plain", "out"), code=1)
    assert "ran on ompio" in run.row(io="romio", status="error")["reason"]
    assert "io_ompio_bites_per_agg" in run.row(io="ompio")["warnings"]


@pytest.mark.stack_independent
def test_a_program_that_appends_is_never_given_to_a_trial(tmp_path, program):
    run = attempt(tmp_path, "--set", "env.TRIAL=wrong", *on(1, program, "append", "out"), code=1)
    assert run.row(env="TRIAL=wrong")["status"] == "skipped"
    assert "appends to or restarts from out.0" in run.done.words and "--prepare" in run.done.words
    assert (tmp_path / "out.0").read_bytes() == bytes(2 * 4096)


@pytest.mark.stack_independent
def test_an_interruption_says_which_files_came_from_a_trial(tmp_path, program):
    words = [BENCH, "try", "--set", "env.TRIAL=hang", "--output", "tried",
             *on(1, program, "plain", "out")]
    with subprocess.Popen(map(str, words), cwd=tmp_path, env={**os.environ, **ENV}, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        wait_for((tmp_path / "hanging").exists)
        assert "out.0" in (tmp_path / "tried" / "trial-files.txt").read_text()
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[0]
    assert process.returncode == 130 and processes_with(program) == {}
    assert "  out.0" in said.partition("came from a trial")[2].splitlines()


@pytest.mark.stack_independent
def test_a_killed_try_leaves_nothing_of_a_script_running(tmp_path):
    sleeper = shutil.copy(shutil.which("sleep"), tmp_path / "sleep")
    words = [BENCH, "try", "--set", "env.A=1", "--output", "tried", "--",
             "sh", "-c", f"setsid {sleeper} 99 & ({sleeper} 99; true); true"]
    with subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.DEVNULL) as process:
        wait_for(lambda: sum(words[0] == str(sleeper)
                             for words in processes_with(sleeper).values()) == 2)
        process.kill()
    wait_for(lambda: processes_with(sleeper) == {})


@pytest.mark.stack_independent
def test_what_a_script_leaves_in_the_background_may_finish(tmp_path):
    attempt(tmp_path, "--set", "env.A=1", "--", "sh", "-c",
            "test -e begun || (touch begun; sleep 3; echo copying && touch archived) &")
    assert (tmp_path / "archived").exists()


@pytest.mark.stack_independent
def test_a_setting_whose_lost_write_an_old_file_hides_is_not_advised(tmp_path, program):
    run = attempt(tmp_path, "--set", "env.TRIAL=lost", "--", program, "in-place", "out")
    assert outcome(run, env="TRIAL=lost") == ("ok", "same")
    assert run.row(env="TRIAL=lost")["verified"] == "weak"
    assert "unchanged" not in run.done.words and "--prepare" in run.done.words
    warnings = run.row(env="TRIAL=lost")["warnings"]
    assert warnings.startswith("in place") or "; in place" in warnings
    faster = write_run(tmp_path / "faster", [
        case(steady(9), env=""), case(steady(1), env="TRIAL=lost", warnings=warnings)])
    assert json.loads(bench("compare", faster, "--json").stdout)["settings"] is None


def test_a_sourced_script_that_gains_is_advised_after_its_check(tmp_path, program):
    (tmp_path / "mine.sh").write_text(
        "export TRIAL=fast MY_TOKEN=s3cr3t-value\nunset UNWANTED\n"
        'lfs setstripe -c 4 "${OUTPUT_FOLDER:?}" >/dev/null 2>&1\n')
    run = attempt(tmp_path, "--settings", "mine.sh",
                  *on(1, "env", "SLOW_CALL=40000", program, "plain", "out"), rounds=4,
                  env={**slow_storage(), "SLOW": "1", "UNWANTED": "1"})
    assert "Use mine.sh" in run.done.words and "and the whole run is" in run.done.words
    assert {(row["output"], row["compared_bytes"]) for row in run.summary} == {("same", "4096")}
    assert "unchanged: 4.00 KiB" in run.done.words
    script = (run.folder / "settings.sh").read_text()
    assert "export TRIAL=fast" in script and "unset UNWANTED" in script
    assert "s3cr3t" not in script + (run.folder / "summary.csv").read_text()
    assert "unchecked" not in script
    assert ": lfs setstripe -c 4 $OUTPUT_FOLDER\n" in script and "lfs commands" in run.done.words
    launches = sorted(run.samples, key=lambda row: int(row["launch"]))
    assert [bool(row["env"]) for row in launches] == [False, True] + [True, False] * 3
    [pair] = rows_of("compare", run.folder, "--by", "env")
    assert pair["verdict"] == "faster"


def try_fast_script(folder, program, lines, env):
    (folder / "mine.sh").write_text(f"export TRIAL=fast\n{lines}\n")
    run = attempt(folder, "--settings", "mine.sh", "--prepare", "rm -f out.0",
                  *on(1, "env", "SLOW_CALL=40000", program, "plain", "out"), rounds=4,
                  env={**slow_storage(), "SLOW": "1", **env})
    script = (run.folder / "settings.sh").read_text().splitlines()
    assert script and all(line.startswith("#") for line in script)
    return run.done.words


@pytest.mark.stack_independent
def test_romio_is_not_advised_where_the_program_has_no_locks(tmp_path, program):
    said = try_fast_script(tmp_path, program, "export OMPI_MCA_io=romio321", {
        "LD_PRELOAD": f"{slow_storage()['LD_PRELOAD']} {PRELOADS / 'fake_lustre.so'}",
        "FAKE_LUSTRE": str(tmp_path), "FAKE_LUSTRE_OPTIONS": "rw,noflock"})
    assert "not advised" in said and "noflock" in said


@pytest.mark.stack_independent
def test_a_script_that_unsets_a_guard_is_unchecked(tmp_path, program):
    guard = "OMPI_MCA_fbtl_posix_write_datasieving"
    said = try_fast_script(tmp_path, program, f"unset {guard}", {guard: "0"})
    assert "unchecked" in said and guard in said


@pytest.mark.stack_independent
def test_a_trial_that_is_interrupted_before_it_is_compared_is_not_the_same(tmp_path, program):
    """Its file gets a hole that would take many minutes to hash."""
    script = '$0 plain out; test -z "$TRIAL" || truncate -s 1T out.0'
    words = [BENCH, "try", "--set", "env.TRIAL=wrong", "--prepare", "rm -f out.0", "--output",
             "tried", "--", "sh", "-c", script, program]
    with subprocess.Popen(map(str, words), cwd=tmp_path, env={**os.environ, **ENV}, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        wait_for(lambda: int(process_file(process.pid, "io").split()[1]) > 1 << 28)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[0]
    assert outcome(Run(tmp_path / "tried"), env="TRIAL=wrong") == ("skipped", "")
    assert "unchanged" not in said


@pytest.mark.stack_independent
def test_a_program_that_cannot_be_recorded_gets_its_time_and_its_input_in_each_run(tmp_path):
    (tmp_path / "input").write_text("line\n")
    command = ["sh", "-c", 'echo "$(cat) $TRIAL" >>seen']
    run = attempt(tmp_path, "--set", "env.TRIAL=a", "--prepare", "echo prepared >>seen", "--",
                  *command, before=("sh", "-c", 'exec "$@" <input', "sh"))
    assert (tmp_path / "seen").read_text() == "".join(
        f"prepared\nline {trial}\n" for trial in ("", "", "a", ""))
    row = run.row(env="TRIAL=a")
    assert float(row["wall_s"]) > 0 and (row["output"], row["verified"]) == ("", "no")
    assert row["time_s"] == ""
    assert "none of the output could be compared" in run.done.words


@pytest.mark.stack_independent
def test_the_budget_leaves_time_for_a_last_run_under_its_own_settings(tmp_path):
    clock = Clock(tmp_path)
    script = ('echo "${PAUSE-own}" >last; '
              f'test -z "$PAUSE" || {{ {clock.skip_command(100)}; sleep "$PAUSE"; }}')
    run = attempt(tmp_path, "--set", "env.PAUSE=600", "--set", "budget=100s", "--set", "timeout=1h",
                  "--", "sh", "-c", script, rounds=50, code=1, env=clock.env)
    assert run.row(env="PAUSE=600")["status"] == "skipped" and "budget" in run.done.words
    assert (tmp_path / "last").read_text() == "own\n"


@pytest.mark.stack_independent
@pytest.mark.parametrize("words, cause", [
    (["--set", "chunk=64x64"], "the program decides"), (["--set", "ranks=2"], "launcher"),
    (["--set", "stripe_count=4"], "folder"), (["--set", "hints.romio_cb_write=enable"], "io=romio"),
    (["--set", "repetitions=3"], "not of a program"), ([], "nothing to try"),
    (["--settings", "missing.sh"], "No such file"), (["--settings", "broken.sh"], "syntax error"),
    (["--settings", "lfs.sh"], "only lfs"),
    (["--settings", "dos.sh"], "line endings"), (["--set", "env.A=1"], "cannot start")])
def test_a_wrong_call_is_refused_with_its_cause_and_leaves_nothing(tmp_path, words, cause):
    (tmp_path / "broken.sh").write_text("if then\n")
    (tmp_path / "lfs.sh").write_text("lfs setstripe -c 4 .\n")
    (tmp_path / "dos.sh").write_bytes(b"export A=1\r\n")
    assert cause in attempt(tmp_path, *words, "--", "./absent", code=2).done.stderr
    assert list((tmp_path / "tried").glob("*")) == []


@pytest.mark.stack_independent
def test_a_file_of_the_program_in_the_runs_folder_is_not_replaced(tmp_path, program):
    run = attempt(tmp_path, "--set", "env.A=1", "--", program, "in-place", "tried/summary.csv",
                  code=2)
    assert "another --output" in run.done.stderr
    assert (run.folder / "summary.csv").read_bytes().endswith(bytes(4096))


def test_a_program_that_the_launcher_cannot_find_has_not_crashed(tmp_path):
    run = attempt(tmp_path, "--set", "io=romio", *on(1, "./absent"), code=1)
    assert [row["status"] for row in run.summary] == ["error", "error"]
    assert "fails under its own settings" in run.done.words and "Do not use" not in run.done.words


def fingerprints(folder, count):
    """Of the files 0, 1 and so on: the hash of each part that could be read."""
    host = os.uname().nodename
    (folder / "questions").write_text("".join(f"{i} {host} - {folder}/{i}\0" for i in range(count)))
    bench("internal", "fingerprints", folder)
    answers = (folder / f"fingerprints-of-{host}").read_text().split("\0")[:-1]
    answers = [answer.split(" ", 5) for answer in answers]
    return [{words[5]: words[4] for words in answers if words[0] == str(file) and words[1] != "2"}
            for file in range(count)]


def test_a_plain_file_counts_to_its_last_byte_and_in_its_order(tmp_path):
    start = bytes(1 << 20)
    for name, end in enumerate([b"12345678abcdefgh."] * 2 + [b"12345678abcdefgh!",
                                                             b"abcdefgh12345678."]):
        (tmp_path / str(name)).write_bytes(start + end)
    first, same, *others = fingerprints(tmp_path, 4)
    assert first and first == same and first not in others


def test_hdf5_values_count_however_they_are_stored(tmp_path):
    def write(path, last, **storage):
        padded = numpy.dtype([("a", "i1"), ("b", "f8")], align=True)
        records = numpy.frombuffer(os.urandom(16 * 9), padded).copy()
        records["a"], records["b"] = 1, last
        with h5py.File(path, "w") as file:
            file.create_dataset("records", data=records, **storage)
            file.create_dataset("g/words", data=["a", "b" * last], dtype=h5py.string_dtype())
            file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))[1] = range(last)
            file["scalar"] = last
            # Read in slabs of 8 rows, so that the last one is partial.
            large = file.create_dataset("large", (2, 9, 1 << 20), "i4", chunks=storage.get(
                "chunks") and (1, 1, 4096))
            large[-1, -1, -1] = last
            file["empty"] = numpy.zeros((4, 0))

    write(tmp_path / "0", 5)
    write(tmp_path / "1", 5, chunks=True, compression="gzip")
    write(tmp_path / "2", 6)
    first, same, other = fingerprints(tmp_path, 3)
    assert len(first) == 6 and first == same
    assert [name for name in first if first[name] == other[name]] == ["empty"]


@pytest.fixture(scope="module")
def cluster():
    with slurm_cluster() as made:
        yield made


def on_two_nodes(cluster, folder, *words):
    return attempt(folder, *words, code=1, env=Clock(folder).env, before=(
        *cluster.salloc("-N2", "--ntasks-per-node=2"), "env", "-C", folder))


SRUN = "--", "srun", "--mpi=pmix", "--kill-on-bad-exit"


@pytest.mark.slurm
def test_on_two_nodes_romio_differs(tmp_path, program, cluster):
    run = on_two_nodes(cluster, tmp_path, "--set", "io=ompio,romio", "--prepare", "rm -f out",
                       *SRUN, program, "stacked", "out")
    assert_romio_breaks_stacked_view(run, tmp_path / "out")
    assert run.row(io="ompio")["nodes_used"] == "2"


@pytest.mark.slurm
@pytest.mark.stack_independent
def test_on_two_nodes_local_files_are_compared_and_failures_are_results(tmp_path, program, cluster):
    run = on_two_nodes(cluster, tmp_path, "--set", "env.TRIAL=[crash,hang,wrong]", "--set",
                       "timeout=1m", *SRUN, program, "plain", "/dev/shm/out")
    assert_failures_are_results(run, program)
    assert run.row(env="")["compared_bytes"] == str(4 * 4096)
    assert run.row(env="TRIAL=wrong")["reason"].endswith(" /dev/shm/out.3 on n2")
