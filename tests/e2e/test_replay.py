"""`kernel: replay` on the recordings of small real programs."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from driver_support import MPI_ENV, MPIRUN, assert_all_ok, slurm_cluster
from harness import BENCH, Workspace, bench, compile_like_bench
from injection import fault, slow_storage, storage, warnings
from recorded_calls import calls

# Which setting breaks which program is known for Debian's Open MPI.
pytestmark = pytest.mark.stack_independent

CHORES = ("overwrite", "shared-pointer", "rotate", "scattered", "input", "take-turns", "own-file",
          "compute")


class Studio:
    """Records programs, each in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        linked = subprocess.run(["ldd", BENCH], capture_output=True, text=True, check=True).stdout
        hdf5 = [line.split()[2] for line in linked.splitlines() if "libhdf5" in line.split()[0]]
        compile_like_bench("libraries.c", folder / "libraries", "-Wl,--no-as-needed", *hdf5)
        for name in "hazards", "chores":
            compile_like_bench(f"{name}.c", folder / name)
        self.output = {}

    def record(self, name, ranks, program, *words, code=0, **env):
        place = self.folder / f"in-{name}"
        place.mkdir()
        (place / "input").write_bytes(bytes(9000))
        self.output[name] = bench(
            "record", "--output", self[name], "--", *MPIRUN, "-n", ranks, self.folder / program,
            *words, cwd=place, env={**MPI_ENV, "OMPI_MCA_pml": "ob1", **env}, code=code).stdout
        return self[name]

    def __getitem__(self, name):
        return str(self.folder / f"in-{name}" / "seen")


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    return Studio(tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="module")
def chores(studio):
    return studio.record("chores", 3, "chores", *CHORES)


def replay(recording, **more):
    return {"kernel": "replay", "recording": recording, "ranks": "max", **more}


def test_a_setting_that_breaks_the_program_breaks_its_replay(studio, tmp_path):
    by_romio = {"stacked-view": "corrupt", "holes": "corrupt", "nonblocking-cyclic": "crash"}
    names = ["padded-struct", *by_romio]
    for name in names:
        studio.record(name, 2, "hazards", name)
    run = Workspace(tmp_path).run(
        [replay([studio[name] for name in names]),
         replay([studio[name] for name in by_romio], io="romio"),
         replay(studio["padded-struct"], fcoll="two_phase")], warmup=0, code=1)
    for name in names:
        usual = run.row(recording=studio[name], io="default", fcoll="default")
        assert (usual["status"], usual["verified"]) == ("ok", "yes")
    for name, status in by_romio.items():
        assert run.row(recording=studio[name], io="romio")["status"] == status
    assert run.row(fcoll="two_phase")["status"] == "corrupt"
    assert "hazard.bin" in run.row(fcoll="two_phase")["reason"]


def test_small_writes_are_wrong_with_two_aggregators(studio, tmp_path):
    """One aggregator sieves over the other's bytes. A pause after each read lets that race strike
    in most steps, however few cores there are."""
    recording = studio.record("small-writes", 4, "hazards", "small-writes", "blocks", 200)
    run = Workspace(tmp_path).run(
        replay(recording, mca=[{}, {"io_ompio_num_aggregators": 2}], env=slow_storage(read=3000)),
        repetitions=3, warmup=0, code=1)
    assert [row["status"] for row in run.summary] == ["ok", "corrupt"]


def test_a_program_that_failed_fails_in_its_replay(studio, tmp_path):
    colon = studio.record("colon", 2, "hazards", "holes", "out_00:00", code=3, OMPI_MCA_io="^ompio")
    append = studio.record("append", 2, "hazards", "append", code=1)
    run = Workspace(tmp_path).run(replay([colon, append], io=["ompio", "romio"]), warmup=0,
                                  code=1)
    refused = run.row(recording=colon, io="romio")
    assert (refused["status"], refused["failed_in"]) == ("error", "MPI_File_open")
    assert "out_00:00" in refused["reason"]
    assert run.row(recording=colon, io="ompio")["status"] == "ok"
    assert "MPI_SEEK_END" in run.row(recording=append, io="ompio", status="corrupt")["reason"]
    assert run.row(recording=append, io="romio")["status"] == "ok"


def test_the_replay_moves_the_programs_bytes_and_has_its_time_in_libraries(studio, tmp_path):
    names = ["redefine", "stride", "default-fill", "sync-each-step", "slow-filter"]
    run = Workspace(tmp_path).run(
        replay([studio.record(name, 2, "libraries", name) for name in names]), warmup=0)
    assert_all_ok(run)
    for name in names:
        by_the_system = sum(map(int, studio.output[name].split()))
        assert float(run.row(recording=studio[name])["call_bytes"]) == pytest.approx(
            by_the_system, rel=0.02), name
    filtered = run.row(recording=studio["slow-filter"])
    assert 0.3 <= float(filtered["library_s"]) < float(filtered["time_s"])
    assert filtered["io"] == ""


def test_the_files_end_as_the_programs_did_and_its_own_are_left_alone(studio, chores, tmp_path):
    def own_files():
        return {path.name: (path.stat().st_size, path.stat().st_mtime_ns)
                for path in (studio.folder / "in-chores").iterdir() if path.is_file()}

    before = own_files()
    space = Workspace(tmp_path)
    run = space.run(replay(chores, io=["ompio", "romio"], ranks=[3, 2]))
    assert own_files() == before
    assert not list(space.target.iterdir())
    for row in run.rows(ranks=3):
        assert (row["status"], row["verified"]) == ("ok", "yes")
        deleted_on_close, only_read = 3 * 4000, 9000
        assert int(row["file_bytes"]) == (
            sum(size for size, _ in before.values()) + deleted_on_close - only_read)
        assert "pauses" in warnings(row)
        assert "other file system" not in warnings(row)
    assert "3 ranks" in run.row(ranks=2, io="romio", status="skipped")["reason"]


def test_wrong_data_is_found_wherever_it_is(chores, tmp_path):
    """The numbers count a rank's calls in chores.c."""
    def once(kind, call, within="MPI_File_write_at_all"):
        return fault(kind, within, rank=1, from_call=call, until_call=call)

    steps = 1103 * 4000
    faults = [("overwritten", once("drop", 2)), ("checkpoint", once("flip", 5)),
              ("scratch", once("drop", 6)), ("input", once("drop", 2, "MPI_File_read_at_all")),
              ("half", once("drop", 1, "MPI_File_iread_at")),
              # A gap near the end, and the byte after the end.
              *(("steps", storage(stray_in=steps, stray_at=at)) for at in (1099 * 4000, steps))]
    run = Workspace(tmp_path).run(
        [replay(chores, env=env, label=label) for label, (_, env) in enumerate(faults)], warmup=0,
        code=1)
    for label, (name, _) in enumerate(faults):
        assert f"in-chores/{name}" in run.row(label=label, status="corrupt")["reason"]


def test_a_recording_of_the_replay_has_the_programs_calls(chores, tmp_path):
    """In their order, among those that prepare and check the files."""
    # Those of replay/calls.h, but for O_TRUNC, which the replay leaves out for a new file.
    flags = (1 << 20) - 1 - (1 << 14)

    def essence(recording, rank):
        return [(call.op, call.flags & flags, call.hints, call.moved,
                 None if call.op.endswith(("open", "unlink", "rename")) else call.offset,
                 None if call.op.endswith("read") else call.count)
                for call in calls(Path(recording) / "calls" / str(rank)) if call.op != "meet"]

    config = Workspace(tmp_path).config(replay(chores), warmup=0)
    bench("record", "--output", tmp_path / "again", "--", BENCH, "--config", config, "--output",
          tmp_path / "run")
    for rank in range(3):
        wanted, made = essence(chores, rank), iter(essence(tmp_path / "again", rank))
        assert len(wanted) > 50
        for call in wanted:
            assert call in made, (rank, call)


def test_ranks_meet_as_often_as_the_programs_did_within_a_limit(studio, tmp_path):
    """The replay is itself recorded. It may line its ranks up once more before a write."""
    config = Workspace(tmp_path).config(replay(studio.record("confer", 2, "chores", "confer")),
                                        warmup=0)
    bench("record", "--output", tmp_path / "again", "--", BENCH, "--config", config, "--output",
          tmp_path / "run", cwd=tmp_path)
    after_writes = []
    for call in calls(tmp_path / "again" / "calls" / "1"):
        if (call.op, call.path.endswith(".dat")) == ("write", True):
            after_writes.append(0)
        elif call.op == "meet" and after_writes:
            after_writes[-1] += call.count
    assert after_writes[0] in (7, 8) and 8 < after_writes[1] < 100


def test_explain_finds_no_library_in_a_replay_of_system_calls(studio, tmp_path):
    run = Workspace(tmp_path).run(replay(studio.record("trickle", 1, "chores", "trickle"), ranks=1),
                                  warmup=0)
    answer = json.loads(bench("explain", run.folder, run.row()["case"], "--json").stdout)
    time = answer["cases"][0]["time"]
    assert time["system calls"] > 2 * time["library"]


def test_a_damaged_recording_is_refused_before_any_launch(chores, tmp_path):
    def dry_run(recording, code=0):
        return bench("--config", Workspace(tmp_path).config(replay(str(recording))), "--dry-run",
                     code=code)

    copy = shutil.copytree(chores, tmp_path / "sent $here")
    assert "1 case" in dry_run(copy.as_posix().replace("$", "$$")).stdout
    calls = copy / "calls" / "2"
    calls.write_bytes(calls.read_bytes()[:-20])
    assert "calls/2 is damaged" in dry_run(copy.as_posix().replace("$", "$$"), code=2).stderr
    assert "holds no recorded calls" in dry_run(tmp_path, code=2).stderr


@pytest.mark.slurm
def test_elsewhere_the_verdict_says_what_it_is_about(studio, chores, tmp_path):
    apart = studio.record("apart", 3, "chores", "own-file")
    with slurm_cluster() as cluster:
        run = Workspace(tmp_path).run(
            replay([chores, apart], nodes=2, label=["a", "b"]), targets={"local": "/dev/shm"},
            before=(*cluster.enter, "salloc", "-N2", "-n4"), warmup=0)
    assert "across nodes" in run.row(recording=chores, label="a", status="skipped")["reason"]
    row = run.row(recording=apart, label="a", status="ok")
    assert {"other file system", "other placement"} <= set(warnings(row))
    verdict = json.loads(bench("compare", run.folder, "--json").stdout)["axes"][0]
    assert {"other file system", "other placement"} <= {each["tag"] for each in verdict["caveats"]}
