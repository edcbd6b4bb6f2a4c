"""Unlike arrays, irregular decompositions, halos and conversions, as outside readers see them."""
import os
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import yaml

from arrays import expected_arrays, random_values, stored_arrays
from datafiles import write_hdf5
from harness import Workspace, bench
from injection import APIS, fault, warnings
from maps import write_box_map, write_text_map

SEED = 77
BOTH = ["write", "read"]
ACCESS = ["collective", "independent", "aggregate"]
GROUPED = ["collective", "aggregate"]
CHUNKED = ["mpiio", "hdf5", "netcdf"]
DESCRIBING = ["hdf5", "netcdf", "pnetcdf"]
SHAPE = (5, 6, 11)
# ompio's data sieving writes stale bytes into holes.
UNSIEVED = {"mca": {"fbtl_posix_write_datasieving": 0}}

# Five ranks' worth in no order, with an empty rank. The last tenth of the elements has no owner.
OWNED = np.random.default_rng(1).permutation(297)[:250]
PARTS = [OWNED[:90], OWNED[90:100], OWNED[:0], OWNED[100:180], OWNED[180:]]
# Rank 0 has three boxes, two of which touch, rank 1 none, and no rank has the last plane.
BOXES = [[np.s_[0:2, 0:6, 0:4], np.s_[0:2, 0:6, 4:5], np.s_[3:4, 2:3, 0:11]], [],
         [np.s_[0:2, 0:6, 5:11]], [np.s_[2:3, 0:6, 0:11], np.s_[3:4, 3:6, 1:9]]]

ARRAYS = [
    {"name": "surface", "variables": 9, "shape": "37", "decomp": "scattered:2", "attributes": 2},
    {"name": "column", "variables": 2, "shape": "40x37", "decomp": "cyclic:1", "records": 3,
     "memory_dtype": "float64"},
    {"name": "mask", "shape": "9x7", "decomp": "blocks", "dtype": "int8", "records": 0},
    {"name": "clock", "variables": 3, "shape": "1", "decomp": "root", "dtype": "float64"},
]


def blocks(folder):
    mapped = {"decomp": f"map:{folder}/map.txt", **UNSIEVED}
    boxed = {"decomp": f"map:{folder}/boxes.txt", **UNSIEVED}
    mixed = {"workload": str(folder / "mixed.yaml"), "shape": None}
    return {
        "decomp": [{"api": APIS, "kernel": BOTH, "decomp": "cyclic:3", "access": ACCESS},
                   {"api": APIS, "decomp": ["root", "diagonal"], "access": GROUPED},
                   {"api": APIS, "kernel": BOTH, "decomp": "scattered:2", "shape": "3"}],
        "imbalance": [{"api": "mpiio", "kernel": BOTH, "decomp": ["blocks", "cyclic:1"],
                       "imbalance": "60%", "access": GROUPED}],
        "records": [{"api": APIS, "kernel": BOTH, "decomp": "scattered:1", "records": 3,
                     "variables": 2, "steps": 2},
                    {"api": "mpiio", "decomp": "diagonal", "records": 2},
                    {"api": ["mpiio", "pnetcdf"], "kernel": BOTH, "decomp": "cyclic:2",
                     "shape": "101", "records": 2, "variables": 2, "nonblocking": True,
                     "steps": 3, "access": ["collective", "independent"]}],
        "chunks": [{"api": CHUNKED, "kernel": BOTH, "decomp": "scattered:1", "chunk": "2x4x3",
                    "filter": ["none", "zlib"], "access": GROUPED},
                   {"api": CHUNKED, "kernel": "read", "chunk": "5x6x11", "filter": "zlib",
                    "access": "aggregate"}],
        "points": [{"api": "hdf5", "kernel": BOTH, "decomp": "cyclic:1", "shape": "40x64",
                    "layout": ["contiguous", "chunked"], "variables": 2}],
        "io_ranks": [{"api": ["pnetcdf", "posix"], "kernel": BOTH, "decomp": ["cols",
                      "scattered:1"],
                      "access": "aggregate", "io_ranks": [3, "per-node"], "variables": 5}],
        # ompio loses values where collective reads overlap, so those are left to ROMIO.
        "halo": [{"api": APIS, "kernel": BOTH, "decomp": "blocks", "halo": 2, "records": 2,
                  "access": "aggregate"},
                 {"api": CHUNKED, "kernel": BOTH, "decomp": "cols", "halo": 1, "steps": 2,
                  "chunk": "2x4x3", "filter": ["none", "zlib"], "io": "romio"},
                 {"api": APIS, "kernel": BOTH, "decomp": "blocks", "halo": 2, "records": 2,
                  "io": "romio"}],
        "romio": [{"api": ["mpiio", "hdf5", "pnetcdf"], "kernel": BOTH, "io": "romio", **block}
                  for block in (mixed, {"decomp": "blocks", "communicator": "cartesian"})]
        + [{"api": "mpiio", "kernel": "read", "io": "romio", **mapped},
           {"api": DESCRIBING, "fill": True, "io": "romio", **mapped}],
        "stale": [{"api": ["mpiio", "pnetcdf"], "io": "romio", "variables": 2, **mapped,
                   "env": {"MALLOC_PERTURB_": 90}}],
        "fill": [{"api": DESCRIBING, "fill": True, "access": GROUPED, "records": [0, 2], **mapped},
                 {"api": ["netcdf", "pnetcdf"], "fill": True, "access": "aggregate", **mapped,
                  "dtype": ["float64", "int8", "int32", "int64"], "memory_dtype": "int16"},
                 {"api": "netcdf", "fill": True, "chunk": "2x4x3", "filter": "zlib", **mapped}],
        "wider": [{"api": APIS, "kernel": BOTH, "memory_dtype": "float64", "halo": 1,
                   "access": "independent"},
                  {"api": APIS, "kernel": BOTH, "dtype": "int16", "decomp": "cyclic:2",
                   "memory_dtype": "float32"}],
        "narrower": [{"api": APIS, "dtype": "float64", "memory_dtype": "float32"}],
        "attributes": [{"api": DESCRIBING, "kernel": BOTH, "attributes": 3, "variables": 2}],
        "compute": [{"api": "posix", "kernel": BOTH, "records": 3, "compute": "100ms"}],
        "map": [{"api": APIS, "kernel": BOTH, "access": ACCESS, **mapped},
                {"api": APIS, "records": 2, **mapped}],
        "boxes": [{"api": APIS, "kernel": BOTH, "access": ACCESS, **boxed},
                  {"api": APIS, "kernel": BOTH, "records": 2, "steps": 2, **boxed},
                  {"api": CHUNKED, "chunk": "2x4x3", "filter": ["none", "zlib"], **boxed},
                  {"api": ["mpiio", "hdf5"], "kernel": BOTH, "files": "per-rank", **boxed}],
        "per-rank": [{"api": ["mpiio", "hdf5"], "kernel": BOTH, "files": "per-rank",
                      "decomp": ["root", "cyclic:2"], "access": GROUPED},
                     {"api": APIS, "files": "per-rank", **mixed}],
        "pieces": [{"api": APIS, "kernel": "read", "piece": "*x2x1", "pieces": 7, "records": 2,
                    "access": "independent"},
                   {"api": CHUNKED, "kernel": "read", "piece": "2x*x3", "pieces": 7,
                    "chunk": "2x4x3", "filter": "zlib", "chunk_cache": "1 MiB"}],
        "mixed": [{"api": APIS, "kernel": BOTH, "access": GROUPED, **mixed},
                  {"api": ["mpiio", "pnetcdf"], "kernel": BOTH, "nonblocking": True, **mixed}],
        "mixed, more": [{"api": ["mpiio", "netcdf"], "kernel": BOTH, "filter": "zlib", **mixed},
                        {"api": APIS, "groups": 2, "alignment": 64, **mixed}],
        "source": [{"api": ["hdf5", "netcdf"], "source": f"{folder}/source.h5:x", "shape": None,
                    **block} for block in (
            {"kernel": "read", "decomp": "scattered:2"},
            {"kernel": "read", "halo": 1, "access": "independent"},
            {"kernel": "read", "piece": "*x1x1", "pieces": 3, "access": "independent"})],
    }


def matrix(labelled, **more):
    filled = [{"ranks": 4, "shape": "5x6x11", "sync": False, "label": label, **more, **block}
              for label, parts in labelled.items() for block in parts]
    return [{key: value for key, value in block.items() if value is not None} for block in filled]


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("irregular"))
    write_text_map(space.folder / "map.txt", SHAPE, PARTS)
    write_box_map(space.folder / "boxes.txt", SHAPE, BOXES)
    write_hdf5(space.folder / "source.h5", {"x": np.arange(330.0).reshape(SHAPE)})
    (space.folder / "mixed.yaml").write_text(yaml.safe_dump({"records": 2, "arrays": ARRAYS}))
    return space


@pytest.fixture(scope="module")
def kept(space):
    # PnetCDF 1.15.0 hangs where a rank has nothing for a record.
    hanging = [{"api": "pnetcdf", "kernel": "write", "access": "collective", "nonblocking": False,
                **more} for more in ({"workload": str(space.folder / "mixed.yaml")},
                                     {"label": "boxes", "records": 2})]
    spared = {"exclude": hanging} if "1.15.0" in bench("--version").stdout else {}
    return space.run(matrix(blocks(space.folder)), "--keep", code=None, seed=SEED, warmup=0,
                     **spared)


def ran(run, **wanted):
    rows = run.rows(**wanted)
    assert not [(row["api"], row["kernel"], row["decomp"], row["access"], row["reason"])
                for row in rows if (row["status"], row["verified"]) != ("ok", "yes")]
    return rows


@pytest.mark.parametrize("label", ["decomp", "imbalance", "records", "chunks", "points", "io_ranks",
                                   "halo", "wider", "attributes", "compute"])
def test_the_file_holds_the_same_array_however_it_was_owned(kept, label):
    for row in ran(kept, label=label):
        expected = expected_arrays(row, SEED)
        assert stored_arrays(row).tobytes() == expected.tobytes(), row
        assert int(row["bytes"]) == expected.nbytes


@pytest.mark.parametrize("label", ["per-rank", "mixed, more", "source", "romio"])
def test_other_combinations_verify(kept, label):
    ran(kept, label=label)


def test_values_are_those_that_the_narrower_type_holds(kept):
    for row in ran(kept, label="narrower"):
        expected = expected_arrays({**row, "dtype": "float32"}, SEED).astype("float64")
        assert stored_arrays(row).tobytes() == expected.tobytes()


def test_elements_without_an_owner_are_not_counted(kept):
    for row in ran(kept, label="map"):
        expected = expected_arrays(row, SEED).reshape(-1, 330)
        if row["api"] in ("mpiio", "posix"):
            found = np.resize(np.fromfile(row["file"], "float32"), expected.shape)
        else:
            found = stored_arrays(row).reshape(-1, 330)
        assert found[:, OWNED].tobytes() == expected[:, OWNED].tobytes()
        assert int(row["bytes"]) == len(expected) * len(OWNED) * 4
        assert "holes" in warnings(row)


def test_elements_without_an_owner_keep_the_fill_value(kept):
    for row in ran(kept, label="fill"):
        fill = 0 if row["api"] == "hdf5" else netCDF4.default_fillvals[
            np.dtype(row["dtype"]).str[1:]]
        holes = np.delete(stored_arrays(row).reshape(-1, 330), OWNED, axis=1)
        assert holes.size and (holes == np.array(fill, row["dtype"])).all(), row


def test_stale_bytes_where_no_rank_wrote_are_wrong_data(kept):
    """Open MPI's ROMIO writes its collective buffer whole. MALLOC_PERTURB_ keeps that from
    holding zeros by chance."""
    row = kept.row(label="stale", api="mpiio")
    assert row["status"] == "corrupt" and "where no rank wrote" in row["reason"]
    found = np.resize(np.fromfile(row["file"], "uint32"), (2, 330))
    assert np.delete(found[0], OWNED).any() or np.delete(found[1, :297], OWNED).any()
    assert "stale" in warnings(ran(kept, label="stale", api="pnetcdf")[0])


def test_each_box_of_a_map_is_a_call_of_its_own(kept):
    owned = np.zeros(SHAPE, bool)
    for box in sum(BOXES, []):
        owned[box] = True
    for row in ran(kept, label="boxes"):
        expected = expected_arrays(row, SEED).reshape(-1, *SHAPE)
        assert int(row["bytes"]) == expected[:, owned].nbytes
        if row["api"] in DESCRIBING and row["files_used"] == "shared":
            found = stored_arrays(row).reshape(expected.shape)
            assert found[:, owned].tobytes() == expected[:, owned].tobytes(), row
    # Joined, the two boxes that touch would take 12 calls and not 24.
    row = kept.row(label="boxes", api="posix", kernel="write", access="", steps=1)
    assert int(row["calls"]) == 12 + 12 + 1 + 12 + 1 + 3
    rearranged = [row for row in ran(kept, label="boxes") if "rearranged" in warnings(row)]
    assert {(row["api"], row["layout"]) for row in rearranged} == {("mpiio", "chunked")}


def test_a_workload_has_each_of_its_variables(kept):
    variables = []
    for array in ARRAYS:
        shape, records = [int(size) for size in array["shape"].split("x")], array.get("records", 2)
        for i in range(array.get("variables", 1)):
            longer = (shape[0] + max(records, 1) - 1, *shape[1:])
            values = random_values(np.dtype(array.get("dtype", "float32")), SEED, len(variables),
                                   int(np.prod(longer))).reshape(longer)
            name = array["name"] + (f"_{i}" if "variables" in array else "")
            variables.append((name, [values[r:r + shape[0]] for r in range(max(records, 1))]))
    raw = b"".join(copies[record].tobytes() for count in (1, 2, 3) for record in range(count)
                   for _, copies in variables if len(copies) == count)
    for row in ran(kept, label="mixed"):
        assert int(row["bytes"]) == len(raw)
        if row["api"] not in DESCRIBING:
            assert Path(row["file"]).read_bytes() == raw
            continue
        with (h5py.File if row["api"] == "hdf5" else netCDF4.Dataset)(row["file"]) as file:
            for name, copies in variables:
                expected = np.array(copies).tobytes()
                assert np.asarray(file[name][...]).tobytes()[:len(expected)] == expected, name


def test_a_library_without_a_call_for_runs_says_so(kept):
    said = {(row["api"], row["access"]) for row in ran(kept, label="decomp", decomp="cyclic:3")
            if "rearranged" in warnings(row)}
    assert said == {("netcdf", "collective")}


def test_no_fcoll_is_named_where_slabs_are_written_independently(kept):
    rows = ran(kept, label="halo", kernel="write", access="aggregate")
    assert [row["api"] for row in rows if row["fcoll_used"]] == ["netcdf"]


def test_only_the_io_ranks_touch_the_file(kept):
    for row in ran(kept, label="io_ranks", api="posix"):
        assert row["io_ranks_used"] == {"3": "3", "per-node": "1"}[row["io_ranks"]]
    assert kept.row(label="decomp", api="posix", kernel="write", decomp="root",
                    access="")["io_ranks_used"] == "1"


def test_posix_makes_one_call_for_each_run(kept):
    row = kept.row(label="decomp", api="posix", kernel="write", decomp="cyclic:3", access="")
    assert row["calls"] == str(5 * 6 * 4)


def test_each_rank_reads_its_pieces(kept):
    for row in ran(kept, label="pieces"):
        elements = {"*x2x1": 5 * 2 * 2, "2x*x3": 2 * 6 * 3}[row["piece"]]
        assert int(row["bytes"]) == 4 * 7 * elements * 4


def test_attributes_are_in_the_file(kept):
    for row in ran(kept, label="attributes"):
        header = subprocess.run(["ncdump", "-h", row["file"]], check=True, capture_output=True,
                                text=True).stdout
        assert header.count('"attribute ') == 6 and 'v1:a2 = "attribute 2 of variable 1' in header


def test_the_pauses_are_left_out_of_the_time(kept):
    for row in ran(kept, label="compute"):
        assert float(row["compute_s"]) >= 0.2
        stages = sum(float(row[f"{stage}_s"]) for stage in ("open", "transfer", "sync", "close"))
        assert float(row["mean_s"]) == pytest.approx(stages, rel=1e-3)


def test_large_variables_are_aggregated_in_several_rounds(workspace):
    run = workspace.run({"kernel": BOTH, "api": "mpiio", "shape": ["1100x1001", "300x301"],
                         "variables": 7, "decomp": "scattered:3", "access": "aggregate",
                         "sync": False}, "--keep", seed=SEED, warmup=0)
    for row in ran(run):
        assert stored_arrays(row).tobytes() == expected_arrays(row, SEED).tobytes()
        assert int(row["call_bytes"]) / int(row["calls"]) <= 2**20
        os.remove(row["file"])


@pytest.mark.stack_independent
def test_one_wrong_bit_is_found_wherever_it_is(space):
    """The lowest bit of a double is lost in a float, so that one must be seen before converting."""
    written = [{"decomp": f"map:{space.folder}/map.txt"}, {"shape": "8x8", "halo": 1},
               {"workload": str(space.folder / "mixed.yaml")},
               {"shape": "8x8", "dtype": "float64", "memory_dtype": "float32"}]
    read = [{"shape": "8x8", "decomp": "scattered:1"}, {"shape": "8x8", "piece": "*x1"},
            {"shape": "8x8", "halo": 1, "memory_dtype": "float64"}]
    run = space.run(
        [{"api": "posix", "env": fault("flip", "pwrite", rank=1), **block} for block in written]
        + [{"kernel": "read", "access": "independent", **block,
            "env": fault("flip", "MPI_File_read_at", rank=1)} for block in read], code=None)
    assert [row["status"] for row in run.summary] == ["corrupt"] * 7
    assert all("wrong value at index" in row["reason"] for row in run.summary)
    assert run.row(workload="mixed")["reason"].startswith("surface_0: ")


def test_churn_reopens_a_source_and_a_workload(space):
    source = {"api": "hdf5", "source": f"{space.folder}/source.h5:x"}
    run = space.run([{"kernel": "churn", "iterations": 2, **block} for block in (
        {**source, "churn_read": ["one", "none"]},
        {"api": "pnetcdf", "workload": str(space.folder / "mixed.yaml"), "churn_read": "all"})])
    assert [row["status"] for row in run.summary] == ["ok"] * 3
    assert run.row(api="hdf5", churn_read="one")["bytes"] == str(330 * 8)


@pytest.mark.stack_independent
def test_what_cannot_exist_is_skipped_with_the_reason(workspace):
    reasons = {
        "a halo needs one block": {"decomp": "cyclic:1", "halo": 1},
        "needs a square number": {"decomp": "diagonal", "shape": "4x4x4"},
        "an imbalance of 100% at most": {"imbalance": "150%"},
        "between grids": {"kernel": "alltoallw", "decomp": "root"},
        "converts complex": {"dtype": "complex128", "memory_dtype": "float64"},
        "reading a halo needs a shared file": {"kernel": "read", "halo": 1, "files": "per-rank"},
        "cannot read pieces": {"kernel": "read", "piece": "1x1", "access": "aggregate"},
        "the piece has 1 dimensions": {"kernel": "read", "piece": "3"},
    }
    run = workspace.run([{"shape": "8x8", "label": reason, **block}
                         for reason, block in reasons.items()], code=1)
    for reason in reasons:
        row = run.row(label=reason)
        assert row["status"] == "skipped" and reason in row["reason"]
