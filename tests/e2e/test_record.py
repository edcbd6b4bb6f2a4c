"""`bench record` on small real programs, and the replays of what it wrote."""
import csv
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from driver_support import MPIRUN, slurm_cluster, wait_for, with_mounts
from harness import BENCH, PROGRAMS, Run, bench, compile_like_bench
from recording_support import ENV, Recording

pytestmark = pytest.mark.stack_independent

FOUR = (*MPIRUN, "-n", "4")
OWN_OUTPUT = "the program's own output\n"


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    return compile_like_bench("writer.c", tmp_path_factory.mktemp("programs") / "writer")


def data_files(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in folder.iterdir() if path.is_file()}


def contents(folder):
    return {name: content for name, (content, _) in data_files(folder).items()}


@pytest.fixture(scope="module")
def seen(writer, tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("c"), *FOUR, writer, "mpiio", "pnetcdf",
                     flags=["--keep"])


@pytest.fixture(scope="module")
def unwatched(writer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unwatched")
    subprocess.run([*FOUR, writer, "mpiio", "pnetcdf"], cwd=folder, env={**os.environ, **ENV},
                   check=True, stdin=subprocess.DEVNULL)
    return contents(folder)


def test_the_program_is_unchanged_and_a_replay_leaves_its_files(seen, unwatched):
    assert seen.done.stdout == OWN_OUTPUT
    assert contents(seen.folder.parent) == unwatched
    before = data_files(seen.folder.parent)
    run = seen.replay()
    assert data_files(seen.folder.parent) == before
    assert "The model's time over" in run.done.stdout
    assert all(row["bytes"] == row["replay_bytes"] for row in seen.times)


def test_a_model_that_is_far_from_the_calls_says_so_in_its_verdicts(seen, tmp_path):
    folder = shutil.copytree(seen.folder, tmp_path / "seen")
    with open(folder / "recorded.csv", "w") as file:
        table = csv.DictWriter(file, seen.times[0])
        table.writeheader()
        table.writerows({**row, "time_s": 1e4} for row in seen.times)
    said = bench("--config", folder / "config.yaml", "--output", tmp_path / "run", "--set",
                 f"workload={folder}/apart.yaml", "--set", "ranks=4", "--set", "sync=false,true",
                 *("--set", "rounds=1", "--set", "repetitions=1", "--set", "pml=ob1")).stdout
    assert f"For the calls themselves, run {folder}/replay.yaml" in said
    assert all("far model: " in row["warnings"] for row in Run(tmp_path / "run").summary)
    verdict = " ".join(bench("compare", tmp_path / "run", "--by", "sync").stdout.split())
    assert "0.00 times as long" in verdict and "may not hold" in verdict


def test_outputs_fold_and_the_costliest_leads(seen):
    assert [row["file"] for row in seen.times if row["workload"] == "blocks.yaml"] == [
        "blocks000.bin", "blocks001.bin", "blocks002.bin"]
    assert seen.arrays("blocks", "shape", "dtype", "decomp", "variables") == [
        ("16x24", "float64", "blocks", "2"), ("5", "int32", "root", "")]
    blocks = seen.load("blocks")
    assert (blocks["sync"], blocks["hints"]) == (True, "cb_buffer_size=65536")
    assert "independent calls become collective" in seen.said
    matrix = seen.load("config")["matrix"]
    costs = [sum(float(row["time_s"]) for row in seen.times if row["workload"] == name)
             for name in matrix["workload"]]
    assert (matrix["ranks"], len(costs), costs) == (4, 6, sorted(costs, reverse=True))


def test_views_become_decompositions_or_maps(seen):
    columns, scattered, cyclic = seen.arrays("views", "shape", "decomp")
    assert (columns, cyclic) == (("10x12", "cols"), ("64", "cyclic:2"))
    assert (seen.folder / scattered[1].removeprefix("map:")).read_text() == (
        "version 2001 npes 4 ndims 1\n12\n0 2\n1 8..9\n1 3\n2 7 10\n2 3\n3 6 11\n3 2\n4..5 12\n")


def test_batches_reads_and_a_file_for_each_rank(seen):
    queued, read = seen.load("queued"), seen.load("queued-read")
    assert (queued["nonblocking"], queued["access"]) == (True, "independent")
    assert seen.arrays("queued", "shape", "decomp", "steps") == [("1600", "rows", "4")]
    assert (read["kernel"], read["access"], read["cache"]) == ("read", "collective", "warm")
    assert seen.load("apart")["files"] == "per-rank"


def test_pnetcdf_has_its_records_types_and_pauses(seen):
    history = seen.load("history")
    assert [history[key] for key in ("api", "access", "nonblocking", "attributes")] == [
        "pnetcdf", "collective", True, 1]
    assert float(history["compute"].removesuffix("s")) >= 0.05
    assert seen.arrays("history", "variables", "records", "shape", "dtype", "memory_dtype") == [
        ("5", "3", "20", "float32", "float64")]


def test_tune_takes_the_first_workload(seen, tmp_path):
    done = bench("tune", "--config", seen.folder / "config.yaml", "--output", tmp_path / "tuned",
                 "--set", "budget=1s", code=None)
    first = seen.load("config")["matrix"]["workload"][0]
    assert f"tuning {seen.folder / first}" in done.stderr and done.returncode != 2, done.stderr


def test_fortran_and_netcdf4(tmp_path):
    subprocess.run(["mpifort", "-o", tmp_path / "fortran", PROGRAMS / "writer.f90"], check=True)
    compile_like_bench("ocean.c", tmp_path / "ocean")
    two = shlex.join((*MPIRUN, "-n", "2"))
    seen = Recording(tmp_path, "sh", "-ec", f"{two} ./fortran; {two} ./ocean")
    assert seen.arrays("fortran", "shape", "dtype", "decomp") == [("7x6x10", "float64", "cols")]
    assert seen.arrays("ocean", "name", "shape", "records", "chunk", "filter", "shuffle") == [
        ("salt", "8x32", "2", "8x16", "zlib:3", "byte")]
    assert {(row["workload"], row["api"], row["bytes"], row["replay_bytes"])
            for row in seen.times} == {("fortran.yaml", "mpiio", "3360", "3360"),
                                       ("ocean.yaml", "netcdf", "2048", "2048"),
                                       ("ocean-read.yaml", "netcdf", "4096", "2048")}
    assert re.search(r"21\.5% [^%]*moved more than once", seen.said)
    seen.replay()


def test_parallel_h5py_with_wild_names(tmp_path):
    seen = Recording(tmp_path, *MPIRUN, "-n", "2", "/usr/bin/python3", PROGRAMS / "fields.py")
    assert seen.done.stdout.count("object 'absent' doesn't exist") == 2
    assert seen.arrays("fields-x", "shape", "dtype", "decomp", "variables", "chunk") == [
        ("20x30", "float32", "rows", "3", ""), ("4x20", "int16", "cols", "", "4x10"),
        ("60", "int32", "rows", "", ""), ("6x7", "int8", "rows", "", ""),
        ("8x6", "float64", "map:map-1.txt", "", "")]
    assert (seen.folder / "map-1.txt").read_text().splitlines()[2:] == [
        "0 3", "5:24 1:19 2:22", "1 3", "29:48 25:43 26:46"]
    assert [(row["bytes"], row["variables"]) for row in seen.times] == [("8026", "7")]
    assert seen.replay().row(api="hdf5")["bytes"] == "8026"


def test_datasets_keep_their_owners_and_a_link_is_not_passed_over(tmp_path):
    seen = Recording(tmp_path, *MPIRUN, "-n", "2", "/usr/bin/python3", PROGRAMS / "blocks.py")
    assert seen.arrays("blocks", "name", "decomp") == [("block0", "root"),
                                                       ("block1", "map:map-1.txt")]
    assert "not seen to open" in seen.said
    assert seen.replay().row()["io_ranks_used"] == "2"


@pytest.fixture(scope="module")
def habits(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("habits"), *MPIRUN, "-n", "2", "/usr/bin/python3",
                     PROGRAMS / "habits.py")


def test_the_large_files_of_a_growing_series_get_their_own_workload(habits):
    assert [row["replay_bytes"] for row in habits.times if "growing" in row["file"]][3:] == [
        "64", "8000", "8000"]


def test_a_collective_call_stays_one_where_each_rank_has_a_section(habits):
    assert habits.arrays("sections", "shape", "dtype", "decomp") == [
        ("2", "int32", "rows"), ("200", "float64", "rows"), ("60", "float32", "rows")]
    assert "far apart" in habits.said


def test_one_ranks_writing_is_not_joined_to_the_others_reading(habits):
    assert {(row["kernel"], row["ranks"]) for row in habits.times if "input" in row["file"]} == {
        ("write", "1"), ("read", "2")}
    assert habits.arrays("input", "name") == [("u",)]


def test_uneven_files_keep_their_records_and_chunks(habits):
    assert habits.arrays("uneven", "shape", "records", "chunk", "imbalance") == [
        ("50x8", "3", "10x8", "19%")]


def test_only_data_that_is_really_missed_is_said_to_be(habits):
    assert "with H5Ocopy" in habits.said and "not seen to open" not in habits.said


def test_odd_datasets_and_settings_give_workloads_that_run(habits):
    assert habits.arrays("odd", "shape", "dtype", "filter") == [
        ("2", "float32", ""), ("2x4", "float32", ""), ("2x4", "float64", "")]
    assert habits.load("odd")["alignment"] == 1008 and "a filter that cannot take" in habits.said
    assert habits.arrays("odd-2", "shape", "decomp", "steps") == [("6x8", "rows", "3")]
    habits.replay()


def test_a_time_loop_becomes_records(tmp_path):
    # AddressSanitizer is particular about what is loaded before it.
    program = compile_like_bench("writer.c", tmp_path / "writer", "-fsanitize=address")
    seen = Recording(tmp_path, "bash", "-c", 'ASAN_OPTIONS+=:detect_leaks=0 exec "$@"', "sh", *FOUR,
                     program, "habits")
    assert seen.arrays("loop", "shape", "decomp", "records", "steps") == [("80", "rows", "3", "2")]
    assert float(seen.load("loop")["compute"].removesuffix("s")) >= 0.3
    assert seen.load("part")["ranks"] == 2


def test_netcdf4_used_by_one_rank_alone(tmp_path):
    program = compile_like_bench("ocean.c", tmp_path / "ocean")
    seen = Recording(tmp_path, *MPIRUN, "--timeout", "60", "-n", "2", program, "more")
    assert seen.arrays("peek-read", "name", "shape", "decomp") == [("depth", "4", "map:map-1.txt")]
    assert seen.arrays("means", "records") == [("3",)]
    seen.replay()


def test_a_killed_program_leaves_what_it_did(writer, tmp_path):
    seen = Recording(tmp_path, *FOUR, writer, "die", code=128 + signal.SIGKILL)
    assert seen.arrays("history", "variables", "records") == [("5", "2")]
    assert "4 of 4 processes end early" in seen.said
    assert not (seen.folder / "notes").exists()


def test_a_full_folder_does_no_harm(writer, unwatched, tmp_path):
    (tmp_path / "seen").mkdir()
    seen = Recording(tmp_path, *FOUR, writer, "mpiio", "pnetcdf",
                     before=with_mounts("mount -t tmpfs -o size=4k tmpfs seen"))
    assert (seen.done.stdout, contents(tmp_path)) == (OWN_OUTPUT, unwatched)
    assert "4 processes could keep no notes" in seen.said


def test_programs_without_parallel_io_get_a_message_and_keep_their_status(tmp_path):
    assert "no parallel I/O" in Recording(tmp_path, "sh", "-c", "exit 7", code=7).said
    subprocess.run(["cc", "-static", "-xc", "-o", tmp_path / "fixed", "-"], check=True,
                   input=b"int main(void) { return 3; }")
    assert "./fixed is statically linked" in Recording(tmp_path, "env", "./fixed", code=3).said
    assert "cannot run ./absent" in Recording(tmp_path, "./absent", code=127).said
    (tmp_path / "seen" / "mine").touch()
    assert "is not empty" in Recording(tmp_path, "touch", "ran", code=2).said
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["TERM", "ALRM", "XCPU", "RTMIN"])
def test_a_signal_reaches_a_script_without_a_first_line(tmp_path, name):
    (tmp_path / "job").write_text(f"trap 'exit 9' {name}; touch ready; while :; do sleep .05; done")
    (tmp_path / "job").chmod(0o755)
    with subprocess.Popen([BENCH, "record", "--output", "seen", "--", "./job"],
                          cwd=tmp_path) as process:
        wait_for((tmp_path / "ready").exists)
        process.send_signal(getattr(signal, "SIG" + name))
        assert process.wait(timeout=60) == 9


def test_the_programs_own_files_in_the_folder_stay(writer, tmp_path):
    own = ["config.yaml", "history.yaml.part", "notes/plan.txt", "recording"]
    script = f"cd seen; mkdir notes; for name in {' '.join(own)}; do echo mine > $name; done; "
    done = Recording(tmp_path, "sh", "-ec", script + shlex.join((*FOUR, str(writer), "pnetcdf")))
    assert [(done.folder / name).read_text() for name in own] == ["mine\n"] * 4
    assert f"--config {done.folder}/recording-2/" in done.said
    assert (done.folder / "recording-2" / "history.yaml").is_file()


def test_making_a_recording_again_keeps_an_edited_config(seen, tmp_path):
    folder = shutil.copytree(seen.folder, tmp_path / "seen")
    bench("record", "--output", folder)
    assert sorted(os.listdir(folder)) == sorted(os.listdir(seen.folder))
    (folder / "config.yaml").write_text("mine")
    bench("record", "--output", folder)
    assert (folder / "config.yaml").read_text() == "mine"
    assert contents(folder / "recording") == contents(seen.folder)


@pytest.mark.parametrize("part", ["notes", "calls"])
def test_damage_is_refused_with_its_place(seen, tmp_path, part):
    folder = shutil.copytree(seen.folder, tmp_path / "seen")
    path = min((folder / part).iterdir())
    whole = path.read_bytes()
    path.write_bytes(whole[:14] + b"\x7e\0\0" + whole[14:])
    said = bench("record", "--output", folder, code=1).stderr
    assert re.search(f"{path} is damaged at byte 14:.* no known kind", " ".join(said.split()))
    assert sorted(os.listdir(folder)) == sorted(os.listdir(seen.folder))


@pytest.mark.slurm
def test_srun_on_two_nodes(writer, tmp_path):
    with slurm_cluster() as cluster:
        seen = Recording(tmp_path, "srun", "-N2", "--ntasks-per-node=2", "--mpi=pmix",
                         f"--chdir={tmp_path}", writer, "pnetcdf", before=cluster.enter)
    assert [(row["ranks"], row["bytes"]) for row in seen.times] == [("4", "1200")]
    assert "# nodes: 2" in (seen.folder / "config.yaml").read_text()


@pytest.mark.parametrize("entry, cause", [
    ("3..2", "expected an index"), ("0..2", "expected an index"), ("2..", "expected an index"),
    ("3..5", "ends outside"), ("3:5", "the box ends outside"), ("3:2", "expected an index"),
    ("2:3", "lies before its first"), ("1:3 2", "with boxes can have no other entries"),
    ("1:3 3:4", "rank 0 lists it twice")])
def test_a_wrong_range_or_box_in_a_map_is_refused(tmp_path, entry, cause):
    (tmp_path / "map.txt").write_text(
        f"version 2001 npes 1 ndims 2\n2 2\n0 {len(entry.split())}\n{entry}\n")
    done = bench("--set", "decomp=map:map.txt", "--dry-run", cwd=tmp_path, code=2)
    assert cause in done.stderr
