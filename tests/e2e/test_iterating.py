"""alltoallw, churn and interleave, and the leaks and slowdowns that they find."""
import re
import subprocess
import sys

import pytest

from arrays import expected_arrays, stored_arrays
from harness import BENCH, Run, Workspace, bench, read_csv
from injection import fault, warnings

EXCHANGES = ["subarray", "subarray-recreate", "nonblocking", "packed"]
EXCHANGE = {"kernel": "alltoallw", "shape": "16x16"}


@pytest.fixture(scope="module", autouse=True)
def yielding_ranks():
    """On a busy machine, ranks that spin make each of thousands of passes last a time slice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMPI_MCA_mpi_yield_when_idle", "1")
        yield


def in_alltoallw(kind, **conditions):
    return fault(kind, "MPI_Alltoallw", **conditions)


def series(run, row, rank):
    return [point for point in read_csv(run.folder / "series.csv")
            if (point["case"], point["rank"]) == (row["case"], str(rank))]


def assert_healthy(rows):
    assert rows
    for row in rows:
        assert (row["status"], row["verified"]) == ("ok", "yes"), row["reason"]


@pytest.mark.stack_independent
def test_an_exchange_that_moves_nothing_says_so(workspace):
    run = workspace.run({**EXCHANGE, "ranks": 2, "decomp": ["rows", "cols"], "iterations": 1})
    assert ["local" in warnings(row) for row in run.summary] == [False, True]


def test_every_exchange_transposes_uneven_pencils(workspace):
    run = workspace.run([
        {"kernel": "alltoallw", "ranks": 4, "shape": "7x5x3", "dtype": "complex128",
         "decomp": "1x*x*", "to_decomp": "*x1x*", "exchange": EXCHANGES, "iterations": 3},
        # Two ranks start with nothing, and one ends with nothing.
        {"kernel": "alltoallw", "ranks": 4, "shape": "2x3", "dtype": "int8",
         "exchange": ["subarray", "packed"], "iterations": 3},
    ])
    assert_healthy(run.summary)
    assert [int(row["bytes"]) for row in run.summary] == [7 * 5 * 3 * 16] * 4 + [6] * 2
    for row in run.summary:
        assert "needs 32 iterations" in warnings(row)["leak check"]
        assert row["growth_bytes_per_iter"] == row["target"] == row["api"] == ""
    assert len({sample["launch"] for sample in run.samples}) == 6


def test_healthy_exchanges_do_not_leak(workspace):
    run = workspace.run([{**EXCHANGE, "iterations": 2000, **block} for block in (
        {"exchange": ["subarray-recreate", "nonblocking"]}, {"pml": "ucx"}, {"btl": "tcp"})])
    assert_healthy(run.summary)
    assert {row["growth_bytes_per_iter"] for row in run.summary} == {"0"}
    assert run.row(pml="ucx")["pml_used"] == "ucx" and "tcp" in run.row(btl="tcp")["btl_used"]


INJECTED = {
    "heap": (5000, in_alltoallw("leak", rank=1, amount=256)),
    "descriptors": (200, in_alltoallw("descriptor", rank=0)),
    "levels off": (1000, in_alltoallw("leak", amount=4096, until_call=600)),
    "midway": (1000, in_alltoallw("crash", rank=0, from_call=502)),
    "slow": (40, in_alltoallw("slow", amount=2500, until_call=41)),
    "flip": (40, in_alltoallw("flip", rank=1)),
    # The first passes of the timed sample have filled the destination by then.
    "stops delivering": (40, in_alltoallw("drop", from_call=60)),
}


@pytest.fixture(scope="module")
def injected(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("injected")).run(
        [{**EXCHANGE, "label": label, "iterations": iterations, "env": env}
         for label, (iterations, env) in INJECTED.items()], code=1)


def test_a_leak_of_256_bytes_on_one_rank_is_found_and_keeps_its_timings(injected):
    row = injected.row(label="heap")
    assert (row["status"], row["failed_rank"]) == ("leak", "1") and "heap" in row["reason"]
    assert int(row["growth_bytes_per_iter"]) == pytest.approx(256, rel=0.25)
    assert float(row["mib_s"]) > 0 and row["verified"] == "yes" and row["log"]


def test_the_series_shows_the_leak_and_the_watch_itself_does_not_grow(injected):
    row = injected.row(label="heap")
    steady, leaking = (series(injected, row, rank) for rank in (0, 1))
    assert [int(point["iteration"]) for point in leaking] == [*range(50, 5001, 50), 10000]
    assert int(leaking[-1]["heap_bytes"]) - int(leaking[0]["heap_bytes"]) > 9950 * 256
    assert abs(int(steady[99]["heap_bytes"]) - int(steady[50]["heap_bytes"])) < 65536
    assert len({point["open_fds"] for point in steady}) == 1
    assert all(float(point["iteration_s"]) > 0 and int(point["rss_bytes"]) for point in steady)


def test_a_leak_of_descriptors_is_named(injected):
    row = injected.row(label="descriptors")
    assert (row["status"], row["growth_bytes_per_iter"]) == ("leak", "0")
    assert row["failed_rank"] == "0" and row["reason"].endswith(": file descriptors by 1")


def test_growth_that_levels_off_is_no_leak(injected):
    row = injected.row(label="levels off")
    points = series(injected, row, 0)
    assert int(points[-1]["heap_bytes"]) - int(points[0]["heap_bytes"]) > 2 * 10**6
    assert (row["status"], row["growth_bytes_per_iter"]) == ("ok", "0")


def test_the_series_of_a_case_that_fails_midway_is_kept(injected):
    row = injected.row(label="midway")
    assert row["status"] == "crash"
    assert series(injected, row, 1)[-1]["iteration"] == "500"


def test_passes_that_get_slower_are_a_warning(injected):
    row = injected.row(label="slow")
    assert row["status"] == "ok"
    first, last = map(float, re.findall(r"(\S+) ms", warnings(row)["slowdown"]))
    assert first < last


@pytest.mark.parametrize("label", ["flip", "stops delivering"])
def test_a_wrong_exchange_is_corrupt(injected, label):
    row = injected.row(label=label)
    assert row["status"] == "corrupt" and row["reason"].startswith("wrong value at index")


def test_churn_reads_one_none_or_all_in_every_api(workspace):
    common = {"kernel": "churn", "shape": "10", "groups": 2, "variables": 3, "iterations": 4}
    run = workspace.run([
        {**common, "api": ["mpiio", "hdf5", "netcdf", "pnetcdf"], "churn_read": "all"},
        {**common, "api": "netcdf", "churn_read": ["one", "none"], "ranks": 1,
         "dtype": "complex128"},
    ], "--keep", seed=3)
    assert_healthy(run.summary)
    assert [row["bytes"] for row in run.summary] == ["240"] * 4 + ["160", "0"]
    for row in run.summary:
        assert stored_arrays(row).tobytes() == expected_arrays(row, 3).tobytes()
        assert bool(row["io_used"] or row["driver_used"]) == (row["ranks"] == "2")
        assert bool(series(run, row, 0)[0]["hdf5_ids"]) == (row["api"] in ("hdf5", "netcdf"))


def test_reads_that_stop_delivering_are_corrupt(workspace):
    env = fault("drop", "MPI_File_read_at_all", bytes=2000, from_call=8)
    run = workspace.run([
        {"kernel": "churn", "api": "mpiio", "shape": "1000", "iterations": 4, "env": env},
        {"kernel": "interleave", "api": "hdf5", "shape": "1000", "iterations": 20,
         "env": {**env, "FAULT_UNTIL_CALL": 8}},
    ], code=1)
    assert [row["status"] for row in run.summary] == ["corrupt"] * 2


def test_interleave_verifies_the_recreated_file_too(workspace):
    run = workspace.run({"kernel": "interleave", "api": "hdf5", "shape": "1000", "iterations": 20,
                         "env": fault("flip", bytes=8000, from_call=8, until_call=8)}, code=1)
    assert run.row(status="corrupt")["reason"].startswith("wrong value at index")


def shipped(workspace, name, *settings, code=None, keep=False):
    output = workspace.folder / name
    flags = [word for setting in settings for word in ("--set", setting)] + ["--keep"] * keep
    return Run(output, bench("--config", f"{name}.yaml", "--output", output, "--set", "pml=ob1",
                             "--set", f"targets.tmp={workspace.target}", *flags, code=code))


def test_interleave_keeps_its_handles_open(workspace):
    run = shipped(workspace, "interleave", "iterations=32", "repetitions=1", "ranks=1,2",
                  "oversubscribe=true", code=0)
    assert_healthy(run.summary)
    assert len(run.summary) == 4
    for row in run.summary:
        assert int(row["bytes"]) == 5 * 256 * 16 * 16
        assert min(int(point["hdf5_ids"]) for point in series(run, row, 0)) >= 5


# Prints how many HDF5 ids a library loses in one nc_open and nc_close of a file.
BARE_CYCLE = """
import ctypes, sys
netcdf, file, ALL = ctypes.CDLL(sys.argv[1]), ctypes.c_int(), 0x1f
def ids_after_a_cycle():
    assert netcdf.nc_open(sys.argv[2].encode(), 0, ctypes.byref(file)) == netcdf.nc_close(file) == 0
    return netcdf.H5Fget_obj_count(ctypes.c_int64(ALL), ALL)
first = ids_after_a_cycle()
print(ids_after_a_cycle() - first)
"""


def ids_that_netcdf_loses(path):
    loaded = subprocess.check_output(["ldd", BENCH], text=True)
    library = re.search(r"libnetcdf\S* => (\S+)", loaded)[1]
    return int(subprocess.check_output([sys.executable, "-c", BARE_CYCLE, library, path]))


def test_compound_churn_finds_the_leak_of_netcdf(workspace):
    run = shipped(workspace, "compound-churn", "iterations=64", keep=True)
    assert_healthy(run.rows(api="hdf5"))
    compound, plain = (run.row(api="netcdf", dtype=dtype) for dtype in ("complex128", "float64"))
    assert compound["verified"] == plain["verified"] == "yes"
    if ids_that_netcdf_loses(compound["file"]):
        assert compound["status"] == "leak" and "open HDF5 ids by 40" in compound["reason"]
        assert int(compound["growth_bytes_per_iter"]) == pytest.approx(23000, rel=0.25)
    else:
        assert run.record["versions"]["netcdf"] not in ("4.9.0", "4.10.0")
        assert int(compound["growth_bytes_per_iter"]) < 5000
        assert "HDF5 ids" not in compound["reason"]
    # 4.9.0 loses 1.8 KB a cycle on this file too.
    assert int(plain["growth_bytes_per_iter"]) < 5000 and "HDF5 ids" not in plain["reason"]


@pytest.mark.stack_independent
@pytest.mark.parametrize("name, cases", [("transpose", 15), ("alltoallw-leak", 6)])
def test_the_other_configs_expand(name, cases):
    assert f"{cases} cases" in bench("--config", f"{name}.yaml", "--dry-run").stdout
