"""The calls that the preloaded recorder keeps, and that it does a program no harm."""
import os
import re
import shutil
import signal
import subprocess
import tempfile

import pytest
import yaml
from driver_support import MPIRUN
from harness import BENCH, BUILD, PROGRAMS, Run, bench, compile_like_bench
from recorded_calls import calls
from recording_support import Recording
from synthetic import rows_of

TWO = (*MPIRUN, "-n", "2")
SUBARRAY, RESIZED = 10, 12


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_like_bench("calls.c", tmp_path_factory.mktemp("programs") / "calls", "-O1")


@pytest.fixture(scope="module")
def seen(program, tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("calls"), *TWO, program, "forms", "streams")


def calls_of(seen, rank, *names):
    return [call for call in calls(seen.folder / "calls" / str(rank)) if call.path in names]


def uses(seen):
    return set(seen.load("program")["recorded_program"]["uses"])


def test_each_mpi_call_is_kept_with_its_arguments(seen):
    own = calls_of(seen, 1, "forms.bin")
    assert [(call.op, call.offset, call.count) for call in own] == [
        ("open", -2, 0), ("size", 64, 0), ("view", 64, 0), ("write", 0, 2), ("write", 2, 1),
        ("write", 5, 1), ("wait", 0, 0), ("wait", 0, 0), ("write", 3, 2), ("wait", 0, 0),
        ("sync", 0, 0), ("close", 0, 0), ("open", -2, 0), ("read", 150, 1000), ("read", 150, 50),
        ("close", 0, 0)]
    assert (own[0].group, own[0].hints) == ([2, 2, 1, 0, 1, 0, 2, 1], "cb_nodes=1\n")
    assert own[2].type[:-1] == [SUBARRAY, 48, 0, 96, 2, 6, 2, 6, 1, 0, 1, 0]
    assert own[3].type[:4] == [RESIZED, 8, 0, 16]
    assert own[8].pause >= 0.3e9
    assert uses(seen) == {"padded-struct", "small-writes", "cartesian", "holes"}
    assert seen.load("program")["recorded_program"]["io"] == "ompio"


def test_a_read_ends_with_the_file(seen):
    assert calls_of(seen, 0, "forms.bin")[13].moved == 10
    assert [row["bytes"] for row in seen.times if row["workload"] == "forms-read.yaml"] == ["80"]


def test_stdio_and_posix_come_to_the_systems_own_count(seen):
    own = calls_of(seen, 0, "text.txt", "draft.bin", "early.txt")
    moves = [[call.moved for call in own if call.op == op] for op in ("p_read", "p_write")]
    assert seen.done.stdout.split() == ["system", *map(str, [*map(sum, moves), *map(len, moves)])]
    assert [(call.op, call.offset, call.count) for call in calls_of(seen, 0, "draft.bin")][:-1] == [
        ("p_open", -1, 0), ("p_write", 0, 10), ("p_write", 10, 7), ("p_write", 100, 8),
        ("p_read", 100, 1000), ("p_sync", 0, 0), ("p_close", 0, 0)]
    size = (seen.folder.parent / "text.txt").stat().st_size
    assert {(os.path.basename(row["file"]), row["kernel"], int(row["bytes"]))
            for row in seen.times if row["api"] == "posix"} == {
        ("text.txt", "write", size + 1), ("text.txt", "read", size), ("draft.bin", "write", 25),
        ("draft.bin", "read", 8), ("early.txt", "write", 5), ("left.txt", "write", 13)}


def test_the_replay_has_the_programs_ranks_and_file_system(seen):
    config = seen.load("replay")
    assert config["targets"] == {"scratch": str(seen.folder.parent)}
    assert [config["matrix"][key] for key in ("kernel", "ranks", "nodes")] == ["replay", 2, 1]


def test_a_replay_goes_where_most_is_moved_and_is_planned_with_what_it_writes(tmp_path):
    """The table is the busiest file, but the two dumps together are busier."""
    table, dump = 150000, 100000
    (tmp_path / "table").write_bytes(bytes(table))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as dumps:
        seen = Recording(tmp_path, *TWO, compile_like_bench("dumps.c", tmp_path / "dumps"), dumps)
        assert seen.load("replay")["targets"] == {"scratch": dumps}
        bench("--config", seen.folder / "replay.yaml", "--output", tmp_path / "run", "--set",
              "rounds=1", "--set", "repetitions=1", "--set", "pml=ob1")
    row = Run(tmp_path / "run").row(verified="yes")
    assert int(row["bytes"]) == 2 * table + 4 * dump and "other file system" not in row["warnings"]
    planned, = rows_of("plan", tmp_path / "run", "--copies", 0)
    assert int(planned["space_bytes"]) == pytest.approx(2 * dump, abs=1)
    capped, = rows_of("plan", tmp_path / "run", "--size", "1TB", "--ceiling", "scratch=1MB/s")
    assert float(capped["time_s_lo"]) >= 1e6


def test_a_program_may_start_with_a_session_where_mpi_has_those(program, tmp_path):
    seen = Recording(tmp_path, *TWO, program, "session")
    assert [(row["ranks"], row["bytes"]) for row in seen.times] == [("2", "200")]
    assert uses(seen) == {"small-writes"}


def test_a_recording_shows_the_other_hazards(program, tmp_path):
    assert uses(Recording(tmp_path, *TWO, program, "hazards")) == {
        "nonblocking-cyclic", "stacked-view", "holes", "append", "colon", "small-writes", "locks"}


@pytest.mark.stack_independent
def test_a_long_run_stays_small_on_disk_and_in_memory(program, tmp_path):
    seen = Recording(tmp_path, *TWO, program, "loop", flags=["--keep"])
    assert sum(path.stat().st_size for path in seen.folder.rglob("*") if path.is_file()) < 20000
    writes = [call for call in calls_of(seen, 1, "loop.bin") if call.op == "write"]
    assert [(call.offset, call.count) for call in writes[:4000]] == [
        (16 * i + 8, 4 if i % 3 == 2 else 8) for i in range(4000)]
    assert [row["bytes"] for row in seen.times] == ["3200000"]
    assert seen.arrays("loop", "records") == [("240000",)]
    # It took 115 MiB to hold each call.
    bench("record", "--output", seen.folder, before=["prlimit", f"--data={48 << 20}"])


@pytest.mark.parametrize("how, code, rank, last, said", [
    ("fail", 3, 1, ("open", 1), "got an error from MPI_File_open on {}/absent.bin (MPI_ERR_NO_SU"),
    ("crash", 128 + signal.SIGSEGV, 1, ("write", 2), "crashed in MPI_File_write_at on {}/broken"),
    ("hang", 128 + signal.SIGKILL, 0, ("size", 2), "never returned from MPI_File_set_size on {}/")])
def test_the_call_that_ended_the_program_is_kept(program, tmp_path, how, code, rank, last, said):
    seen = Recording(tmp_path, *TWO, program, how, code=code)
    failure, = seen.load("program")["failures"]
    assert failure.startswith(f"Rank {rank} {said.format(tmp_path)}") and failure in seen.said
    own = calls_of(seen, rank, "broken.bin", "absent.bin")
    assert (len(own), own[-1].op, own[-1].outcome) == (102, *last)
    assert len(uses(seen)) == 10 and seen.load("replay")["matrix"]["ranks"] == 2


@pytest.mark.stack_independent
def test_a_write_that_loses_data_is_told_although_the_program_ends_well(program, tmp_path):
    said = Recording(tmp_path, *TWO, program, "short").said
    assert re.search("Rank 1 wrote less[^.]* MPI_File_write_at", said)


def test_a_fault_in_the_recorders_mapped_file_spares_the_program(program, tmp_path):
    seen = Recording(tmp_path, *TWO, program, "truncate", "plain")
    assert (tmp_path / "plain.bin").stat().st_size == 200
    assert "2 processes could keep no notes" in seen.said


@pytest.mark.parametrize("preload", ["{}:$LD_PRELOAD", "$LD_PRELOAD:{}"])
def test_a_profiler_keeps_its_turn_and_its_log(program, tmp_path, preload):
    preload = preload.format(BUILD / "tests" / "preload" / "profiler.so")
    seen = Recording(tmp_path, *TWO, "-x", "OMPI_MCA_io=^ompio", "sh", "-c",
                     f"LD_PRELOAD={preload} exec {program} plain")
    assert seen.done.stdout == "the profiler saw 1\n" * 2
    assert [call.op for call in calls(seen.folder / "calls" / "0") if call.path] == [
        "open", "write", "close"]
    assert uses(seen) == {"small-writes"} and seen.load("replay")["matrix"]["io"] == "romio"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    place = tmp_path_factory.mktemp("library")
    linked = subprocess.run(["ldd", BENCH], capture_output=True, text=True, check=True).stdout
    hdf5 = re.search(r"libhdf5(_openmpi)?\.so\S* => (\S+)", linked)[2]
    program = compile_like_bench("datasets.c", place / "datasets", "-Wl,--no-as-needed", hdf5)
    return Recording(place, *TWO, program, flags=["--keep"], code=4)


def test_the_calls_beneath_a_library_have_its_time_and_its_failure(library):
    own = calls_of(library, 0, "filled.h5")
    assert sum(call.moved for call in own if call.op == "write") > 16000
    assert all(call.flags & 1 for call in own) and sum(call.library for call in own) > 0
    failure, = library.load("program")["failures"]
    assert re.match(f"Rank 1 .*error.* H5Dopen2 .*{library.folder.parent}/other.h5", failure)


def test_a_librarys_repeated_calls_are_folded_and_its_file_is_counted_once(library):
    assert library.arrays("rows", "shape", "steps") == [("3000x4", "3000")]
    assert max(path.stat().st_size for path in (library.folder / "notes").iterdir()) < 3000
    assert [row["api"] for row in library.times if row["file"] == "rows.h5"] == ["hdf5"]
    assert sum(call.moved for call in calls_of(library, 0, "rows.h5")) > 96000


def test_the_model_follows_default_fill_references_and_listed_selections(library):
    assert library.load("filled")["fill"] is True
    assert library.arrays("filled", "shape", "decomp") == [("2000", "rows")]
    assert [row["bytes"] for row in library.times if row["file"] == "filled.h5"] == ["16000"]
    # Its name would have taken a search of the whole file.
    (name, decomp), = library.arrays("other", "name", "decomp")
    assert name.startswith("unnamed") and decomp == "rows"


@pytest.mark.stack_independent
def test_python_modules_are_not_the_programs_files(tmp_path):
    seen = Recording(tmp_path, *TWO, "/usr/bin/python3", "-c", "from mpi4py import MPI\n"
                     "import numpy, h5py\nnumpy.ones(1000).tofile(f'{MPI.COMM_WORLD.rank}.bin')")
    assert [(row["api"], row["ranks"], row["bytes"]) for row in seen.times] == [
        ("posix", "2", "16000")]


@pytest.mark.stack_independent
def test_notes_that_the_first_release_kept_give_the_same_workloads(tmp_path):
    kept = PROGRAMS.with_name("released") / "recording"
    shutil.copytree(kept / "notes", tmp_path / "notes")
    bench("record", "--output", tmp_path)

    def contents(path):
        text = path.read_text()
        return yaml.safe_load(text) if path.suffix == ".yaml" else text

    made = {path.name: contents(path) for path in tmp_path.glob("*.*")}
    assert len(made) > 5 and made == {path.name: contents(path) for path in kept.glob("*.*")}
    assert "history" in bench("--config", kept / "config.yaml", "--dry-run").stdout
