"""Programs' habits, and a file for each group of ranks, as outside readers see them."""
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from arrays import expected_arrays, sizes, stored_arrays
from driver_support import MPIRUN
from harness import Workspace, compile_like_bench
from injection import APIS
from recording_support import Recording

SEED = 5
DESCRIBING = ["hdf5", "netcdf", "pnetcdf"]
NETCDF = ["netcdf", "pnetcdf"]
RECORDS = {"records": 3, "variables": 2}
PACKED = {"api": ["mpiio", "hdf5", "netcdf"], "filter": "zlib", "chunk": "4x5x3", **RECORDS}
BLOCKS = {
    "sync": [{"api": APIS, "sync": "record", **RECORDS}, {"sync": "record", **PACKED}],
    # ompio 4.1.4 is wrong about the end of a file.
    "reopen": [{"api": APIS, "reopen": True, "io": "romio", "attributes": 1, **RECORDS},
               {"api": DESCRIBING, "reopen": True, "fill": True, "sync": "record", **RECORDS},
               {"reopen": True, **PACKED}],
    "redefine": [{"api": DESCRIBING, "redefine": 700, "reopen": [False, True], **RECORDS},
                 {"api": ["hdf5", "pnetcdf"], "redefine": 700, "access": "independent"}],
    "room": [{"api": "pnetcdf", "redefine": 5000, "header_room": ["default", "64 KiB"],
              "shape": "64x64x16", "records": 4}],
    "coordinates": [{"api": NETCDF, "coordinates": True, "kernel": ["write", "read"], **RECORDS},
                    {"api": NETCDF, "coordinates": True, "access": "independent", "groups": 2}],
    "stride": [{"api": APIS, "kernel": ["write", "read"], "stride": ["1x1x5", "3x2x1"],
                "stride_calls": ["one", "loop"], "access": "independent", "decomp": "blocks"},
               {"api": APIS, "stride": "2x1x3", "access": ["collective", "aggregate"], "fill": True,
                "io": "ompio", "mca": {"fbtl_posix_write_datasieving": 0}, "records": 2}],
    "files": [{"api": APIS, "kernel": ["write", "read"], "files": 2},
              {"api": "hdf5", "files": 2, "decomp": ["cyclic:2", "cols"]}],
}


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("habits")).run(
        [{"ranks": 3, "shape": "9x5x11", "sync": False, "label": label, **block}
         for label, blocks in BLOCKS.items() for block in blocks],
        "--keep", code=None, seed=SEED, warmup=0)


def ran(run, **wanted):
    rows = run.rows(**wanted)
    assert not [(row["api"], row["kernel"], row["reason"])
                for row in rows if (row["status"], row["verified"]) != ("ok", "yes")]
    return rows


@pytest.mark.parametrize("label", ["sync", "reopen", "redefine", "room", "coordinates"])
def test_a_habit_leaves_the_same_arrays(kept, label):
    for row in ran(kept, label=label):
        assert stored_arrays(row).tobytes() == expected_arrays(row, SEED).tobytes(), row


def test_each_record_adds_an_attribute(kept):
    for row in ran(kept, label="redefine"):
        header = subprocess.run(["ncdump", "-h", row["file"]], check=True, capture_output=True,
                                text=True).stdout
        records = max(int(row["records"]), 1)
        assert header.count(":history") == records and "abc"[records - 1] * 700 in header


def test_room_in_the_header_keeps_the_data_in_place(kept):
    moved, still = (ran(kept, label="room", header_room=room)[0] for room in ("default", 65536))
    assert int(moved["call_bytes"]) > 2 * int(moved["bytes"])
    assert int(still["call_bytes"]) < 1.2 * int(still["bytes"])


def test_each_dimension_has_its_coordinates(kept):
    for row in ran(kept, label="coordinates"):
        with netCDF4.Dataset(row["file"]) as file:
            assert len(file.dimensions) == 3 + (row["records"] == "3")
            for name, dimension in file.dimensions.items():
                assert list(file[name][:]) == list(range(len(dimension))) and file[name].units


def test_a_stride_moves_every_nth_element(kept):
    for row in ran(kept, label="stride"):
        expected = expected_arrays(row, SEED)
        moved = (..., *(slice(None, None, step) for step in sizes(row["stride"])))
        if row["api"] in DESCRIBING:
            found = stored_arrays(row)
        else:
            found = np.resize(np.fromfile(row["file"], "float32"), expected.shape)
        assert found[moved].tobytes() == expected[moved].tobytes()
        assert int(row["bytes"]) == expected[moved].nbytes
        if row["kernel"] == "write":
            assert (found == expected).sum() == expected[moved].size


def test_each_group_of_ranks_has_a_file(kept):
    assert {row["files_used"] for row in ran(kept, label="files")} == {"2"}
    row = kept.row(label="files", api="hdf5", kernel="write", decomp="rows")
    parts = [h5py.File(path)["v0"][...] for path in sorted(Path(row["file"]).parent.glob(
        Path(row["file"]).name.replace("part0", "part*")))]
    assert [len(part) for part in parts] == [6, 3]
    assert np.concatenate(parts).tobytes() == expected_arrays(row, SEED).tobytes()


@pytest.mark.stack_independent
def test_each_record_is_synced_or_reopened(workspace):
    counted = workspace.folder / "calls"
    run = workspace.run({"api": "posix", "ranks": 1, "shape": "8", "records": 7, "sync": "record",
                         "reopen": True}, warmup=0, verify="off",
                        before=("strace", "-f", "-y", "-e", "trace=fsync", "-o", counted))
    assert run.row()["status"] == "ok"
    # One more is the rehearsal's.
    assert counted.read_text().count(".bin>") == 7 + 1


@pytest.mark.stack_independent
def test_appending_where_ompio_says_the_file_ends_loses_data(workspace):
    run = workspace.run({"shape": "2x1048576", "records": 3, "reopen": [True, "offset"],
                         "sync": False, "io": ["ompio", "romio"]}, code=None, warmup=0)
    assert [(row["reopen"], row["io"], row["status"]) for row in run.summary
            if row["status"] != "ok"] == [("true", "ompio", "corrupt")]


@pytest.mark.stack_independent
def test_record_puts_the_habits_into_the_model(tmp_path):
    program = compile_like_bench("appender.c", tmp_path / "appender")
    seen = Recording(tmp_path, *MPIRUN, "-n", "2", program, "sync,reopen,redefine,stride")
    assert (seen.load("steps")["sync"], seen.arrays("steps", "records")) == ("record", [("20",)])
    assert seen.load("logged")["redefine"] == 700 and "attributes" not in seen.load("logged")
    assert seen.load("thinned")["coordinates"]
    assert ("128x96", "1x5") in seen.arrays("thinned", "shape", "stride")
    reopened = {"end": (True, [("3",)]), "offset": ("offset", [("3",)]),
                "shared": ("offset", [("3",)]), "history": (True, [("",), ("3",)]),
                "checkpoint": (None, [("",)])}
    assert reopened == {name: (seen.load(name).get("reopen"), seen.arrays(name, "records"))
                        for name in reopened}
    assert seen.load("history")["sync"] == "record"
    assert {row["workload"]: int(row["bytes"]) for row in seen.replay().rows(verified="yes")} == {
        "steps": 10240, "logged": 10240, "thinned": 10752, "end": 1536, "offset": 1536,
        "shared": 3072, "history": 2048, "checkpoint": 512}


@pytest.mark.stack_independent
def test_what_cannot_exist_is_skipped_with_the_reason(workspace):
    reasons = {"the stride has 1 dimensions": {"stride": "2"},
               "a stride needs one block": {"stride": "1x2", "decomp": "cyclic:1"},
               "3 files need at least as many ranks": {"files": 3}}
    run = workspace.run([{"shape": "8x8", "label": reason, **block}
                         for reason, block in reasons.items()], code=1)
    for reason in reasons:
        assert reason in run.row(label=reason, status="skipped")["reason"]
