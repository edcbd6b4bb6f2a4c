"""The write and read kernels in every API, as readers that we did not write see their files."""
import os
import re
import subprocess
import tempfile
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from arrays import count, expected_arrays, sizes, stored_arrays, variable_names
from datafiles import write_hdf5, zstd_decode
from harness import Workspace
from injection import APIS, warnings

SEED = 20240229
CHUNKED = ["mpiio", "hdf5", "netcdf"]
REAL_TYPES = ["float32", "float64", "int8", "int16", "int32", "int64"]
ACCESS = ["collective", "independent", "aggregate"]
BOTH = ["write", "read"]

# Each block runs on four ranks, whose blocks are uneven unless it says otherwise.
BLOCKS = {
    "types": [{"api": APIS, "dtype": REAL_TYPES},
              {"api": [*CHUNKED, "posix"], "dtype": ["complex64", "complex128"],
               "groups": [0, 2]}],
    "decomp": [{"api": APIS, "kernel": BOTH, "decomp": ["rows", "cols"], "access": ACCESS}],
    "dimensions": [{"api": APIS, "shape": ["101", "3x2x3x2x3x5"], "pattern": "ramp"}],
    "empty": [{"api": APIS, "kernel": BOTH, "shape": "2x5", "decomp": "rows", "access": ACCESS},
              {"api": CHUNKED, "kernel": BOTH, "shape": "2x5", "decomp": "rows",
               "filter": ["none", "zlib"], "chunk": "1x5"}],
    "steps": [{"api": APIS, "kernel": BOTH, "steps": [3, 9], "variables": 2}],
    "records": [{"api": APIS, "kernel": BOTH, "records": 3, "variables": 2, "groups": 2,
                 "access": ["collective", "aggregate"]}],
    "chunks": [{"api": CHUNKED, "kernel": BOTH, "chunk": ["4x3", "rank", "auto"]},
               {"api": CHUNKED, "kernel": BOTH, "chunk": "4x3", "steps": 2,
                "access": ["independent", "aggregate"]}],
    "benchz": [{"api": "mpiio", "kernel": BOTH, "chunk": "4x3", "filter": ["zlib", "zstd"],
                "shuffle": ["none", "byte"], "records": 2, "variables": 2,
                "access": ["collective", "aggregate"]}],
    "alignment": [{"api": APIS, "shape": "37x41", "alignment": "64 KiB", "variables": 3},
                  {"api": CHUNKED, "shape": "74x41", "alignment": "64 KiB", "chunk": "37x41"}],
    "fill": [{"api": ["hdf5", "netcdf", "pnetcdf"], "fill": [False, True], "records": [0, 2]}],
    "metadata": [{"api": "hdf5", "kernel": BOTH, "collective_metadata": True, "chunk": "4x3"}],
    "nonblocking": [{"api": ["mpiio", "pnetcdf"], "kernel": BOTH, "nonblocking": True, "steps": 2,
                     "variables": 2, "records": 2, "access": ["collective", "independent"]}],
    "restart": [{"api": APIS, "kernel": "read", "write_ranks": [1, 7], "write_decomp": "cols"},
                {"api": CHUNKED, "kernel": "read", "write_ranks": 3, "write_decomp": "rows",
                 "chunk": "rank", "filter": "zlib"}],
    "sync": [{"api": APIS, "sync": True}],
}
OTHERS = {
    "weak": [{"api": APIS, "scaling": "weak", "shape": "3x5"}],
    "per-rank": [{"api": APIS, "files": "per-rank", "shape": "3x5", "decomp": "rows"}],
    "quantize": [{"api": "netcdf", "pattern": "smooth", "dtype": ["float32", "float64"],
                  "quantize": ["none", "bitgroom:4", "granularbr:5", "bitround:12"]},
                 {"api": "netcdf", "shape": "128x128", "quantize": "granularbr:3"}],  # subnormals
    "patterns": [{"api": "mpiio", "dtype": ["float32", "int16"],
                  "pattern": ["smooth", "uniform:-5:5", "constant", "zeros", "row-ramp"]}],
}


def matrix(blocks, **more):
    return [{"ranks": 4, "shape": "13x11", "decomp": "blocks", "sync": False, "label": label,
             **more, **block} for label, parts in blocks.items() for block in parts]


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("kept")).run(
        matrix({**BLOCKS, **OTHERS}), "--keep", code=None, seed=SEED, warmup=0)


def ran(run, **wanted):
    rows = run.rows(**wanted)
    assert rows and not [row["reason"] for row in rows if row["status"] != "ok"]
    return rows


def assert_same(found, expected, row):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), row
    assert found.tobytes() == expected.tobytes(), row


def assert_files_hold_the_pattern(rows):
    for row in rows:
        expected = expected_arrays(row, SEED)
        assert_same(stored_arrays(row, decoders={32015: zstd_decode}), expected, row)
        assert row["verified"] == "yes"
        assert int(row["bytes"]) == expected.nbytes
        assert int(row["file_bytes"]) == os.path.getsize(row["file"])


# With no warm-up, each case begins with a pass that only opens and closes its file.
@pytest.mark.parametrize("label", BLOCKS)
def test_an_outside_reader_finds_the_pattern(kept, label):
    assert_files_hold_the_pattern(ran(kept, label=label))


def test_romio_writes_and_reads_the_same(workspace):
    blocks = {label: BLOCKS[label] for label in ("empty", "records", "chunks", "alignment")}
    run = workspace.run(matrix(blocks, io="romio"), "--keep", seed=SEED, warmup=0)
    assert_files_hold_the_pattern(ran(run))
    assert {row["io_used"] for row in run.summary if row["api"] != "posix"} == {"romio"}


def test_no_healthy_case_warns_of_independent_calls(kept):
    assert not [row for row in ran(kept) if "independent" in warnings(row)]


def test_the_stages_add_up(kept):
    for row in ran(kept, label="sync"):
        stages = [float(row[f"{stage}_s"]) for stage in ("open", "transfer", "sync", "close")]
        assert min(stages) > 0 and sum(stages) == pytest.approx(float(row["mean_s"]), rel=1e-4)
    assert {float(row["sync_s"]) for row in ran(kept, label="types")} == {0}


def test_weak_scaling_gives_each_rank_the_shape(kept):
    for row in ran(kept, label="weak"):
        assert_same(stored_arrays(row, shape=(6, 10)), expected_arrays(row, SEED, (6, 10)), row)


def test_a_file_for_each_rank_holds_its_block(kept):
    for row in ran(kept, label="per-rank"):
        paths = [Path(row["file"].replace("-rank0.", f"-rank{rank}.")) for rank in range(4)]
        assert not paths.pop().exists()
        parts = [stored_arrays(row, path, (1, 5)) for path in paths]
        assert_same(np.concatenate(parts, axis=2), expected_arrays(row, SEED), row)
        assert int(row["file_bytes"]) == sum(path.stat().st_size for path in paths)


def test_the_chunk_is_recorded_and_follows_the_writers(kept):
    for row in ran(kept, layout="chunked"):
        if row["api"] != "mpiio":
            with h5py.File(row["file"]) as file:
                chunks = file[variable_names(row)[0]].chunks
            assert chunks == (1,) * (row["records"] != "0") + sizes(row["chunk_used"])
    assert {row["chunk_used"] for row in ran(kept, label="chunks", chunk="rank")} == {"7x6"}
    assert {row["chunk_used"] for row in ran(kept, label="restart", chunk="rank")} == {"5x11"}


@pytest.mark.parametrize("api", ["hdf5", "netcdf"])
def test_arrays_and_chunks_are_aligned(kept, api):
    with h5py.File(kept.row(label="alignment", api=api, layout="contiguous")["file"]) as file:
        offsets = [file[f"v{i}"].id.get_offset() for i in range(3)]
    with h5py.File(kept.row(label="alignment", api=api, layout="chunked")["file"]) as file:
        offsets += [file["v0"].id.get_chunk_info(i).byte_offset for i in range(2)]
    assert [offset % 65536 for offset in offsets] == [0] * 5
    with h5py.File(kept.row(label="types", api=api, dtype="float32")["file"]) as file:
        assert file["v0"].id.get_offset() % 65536


def test_pnetcdf_aligns_its_first_array(kept):
    row = kept.row(label="alignment", api="pnetcdf")
    first = expected_arrays(row, SEED)[0].astype(">f4").tobytes()
    assert Path(row["file"]).read_bytes().find(first) == 65536


def test_fill_is_off_unless_asked_for(kept):
    for row in ran(kept, label="fill", api="hdf5") + ran(kept, label="fill", api="netcdf"):
        with h5py.File(row["file"]) as file:
            never = file["v0"].id.get_create_plist().get_fill_time() == h5py.h5d.FILL_TIME_NEVER
        assert never == (row["fill"] == "false")


@pytest.mark.parametrize("api, kind", [("netcdf", "netCDF-4"), ("pnetcdf", "cdf5")])
def test_ncdump_shows_the_format_and_the_records(kept, api, kind):
    def ncdump(row, *flags):
        return subprocess.run(["ncdump", *flags, row["file"]], check=True, capture_output=True,
                              text=True).stdout
    row = kept.row(label="records", api=api, kernel="write", access="collective")
    assert ncdump(row, "-k").strip() == kind
    assert "record = UNLIMITED ; // (3 currently)" in ncdump(row, "-h")
    assert len(re.findall(r"float \w*v[01]\(record, d0, d1\)", ncdump(row, "-h"))) == 4
    ramp = ncdump(kept.row(label="dimensions", api=api, shape="101")).split("v0 =")[1]
    assert [int(value) for value in re.findall(r"\d+", ramp)] == list(range(101))


def test_each_group_defines_its_own_compound_type(kept):
    row = kept.row(label="types", api="netcdf", dtype="complex128", groups=2)
    with netCDF4.Dataset(row["file"]) as file:
        assert [list(group.cmptypes) for group in file.groups.values()] == [["complex"]] * 2


def test_variables_and_records_differ(kept):
    row = kept.row(label="records", api="hdf5", kernel="write", access="collective")
    copies = stored_arrays(row).reshape(-1, 13 * 11)
    assert len(copies) == count(row, "records") * 4
    assert all(len(set(column)) == len(copies) for column in copies.T)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("method, bound", [("bitgroom:4", 5e-5), ("granularbr:5", 5e-5),
                                           ("bitround:12", 2**-13)])
def test_quantized_values_change_within_their_bound(kept, dtype, method, bound):
    exact, rounded = (stored_arrays(ran(kept, label="quantize", dtype=dtype, quantize=name)[0])
                      for name in ("none", method))
    assert 0 < np.max(np.abs(rounded / exact - 1)) <= bound


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_patterns_have_their_values_and_say_when_they_prove_little(kept, dtype):
    rows = {row["pattern"]: row for row in ran(kept, label="patterns", dtype=dtype)}
    uniform = stored_arrays(rows["uniform:-5:5"])
    assert -5 <= uniform.min() < -4 and 4 < uniform.max() <= 5
    assert np.all(stored_arrays(rows["constant"]) == 42)
    assert not stored_arrays(rows["zeros"]).any()
    assert {name: row["verified"] for name, row in rows.items()} == {
        "smooth": "yes", "uniform:-5:5": "yes", "constant": "weak", "zeros": "weak",
        "row-ramp": "weak"}
    assert np.all(stored_arrays(rows["row-ramp"]) == np.arange(11))


def test_aggregation_in_several_pieces_writes_the_same_array(workspace):
    run = workspace.run({"kernel": BOTH, "api": ["mpiio", "hdf5"], "shape": "70001x129",
                         "decomp": "cols", "access": "aggregate", "sync": False},
                        "--keep", seed=SEED, warmup=0)
    assert_files_hold_the_pattern(ran(run))
    for row in run.summary:
        os.remove(row["file"])


def test_hdf5_says_why_a_collective_call_was_independent(workspace):
    run = workspace.run({"api": ["hdf5", "netcdf"], "kernel": BOTH, "shape": "64x64",
                         "env": [{"HDF5_MPI_OPT_TYPES": 0}, {"HDF5_MPI_OPT_TYPES": 1}]})
    causes = {(row["env"], warnings(row).get("independent", "").partition("because ")[2])
              for row in ran(run)}
    assert causes == {("HDF5_MPI_OPT_TYPES=0", "HDF5_MPI_OPT_TYPES is 0"),
                      ("HDF5_MPI_OPT_TYPES=1", "")}


def test_a_conversion_warns_only_if_hdf5_falls_back(workspace):
    write_hdf5(workspace.folder / "big.h5", {"x": np.arange(64.0).astype(">f8")})
    run = workspace.run({"api": "hdf5", "kernel": "read",
                         "source": f"{workspace.folder}/big.h5:x"})
    row = run.row(status="ok", verified="yes")
    cause = warnings(row).get("independent", "")
    # Later versions can convert within a collective call.
    if str(run.record["versions"]["hdf5"]).startswith("1.10."):
        assert "type conversion" in cause
    else:
        assert "does not know" not in cause
        assert "independent" not in warnings(row) or "type conversion" in cause


@pytest.mark.stack_independent
def test_a_read_warns_when_memory_served_it(workspace):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        run = workspace.run({"kernel": "read", "shape": "512x512", "cache": ["cold", "warm"]},
                            targets={"disk": str(workspace.target), "memory": memory})
    in_memory, on_disk = (run.row(target=name, cache="cold") for name in ("memory", "disk"))
    assert in_memory["fs_type"] == "tmpfs"
    assert warnings(in_memory)["cached"].startswith("100% of the file stayed in memory")
    assert ("cached" in warnings(on_disk)) == (on_disk["fs_type"] == "tmpfs")
    assert "warm" in warnings(run.row(target="disk", cache="warm"))["cached"]


@pytest.mark.stack_independent
def test_what_cannot_exist_is_skipped_with_the_reason(workspace):
    reasons = {
        "has no compound type": {"api": "pnetcdf", "dtype": "complex128"},
        "has no chunked layout": {"api": "posix", "layout": "chunked"},
        "the grid needs 4 ranks, not 2": {"decomp": "2x2"},
        "the chunk has 1 dimensions": {"chunk": "4"},
        "appends records only collectively": {"api": "netcdf", "records": 2,
                                              "access": "independent"},
        "needs a shared file": {"kernel": "read", "write_ranks": 3, "files": "per-rank"},
        "only float32 and float64": {"api": "netcdf", "dtype": "int8", "quantize": "bitround:3"},
        "does not fit int8": {"dtype": "int8", "pattern": "uniform:0:200"},
        "no type handles": {"kernel": "interleave", "api": "pnetcdf"},
    }
    run = workspace.run([{"shape": "8x8", "label": reason, **block}
                         for reason, block in reasons.items()], code=1)
    for reason in reasons:
        row = run.row(label=reason)
        assert row["status"] == "skipped" and reason in row["reason"]
