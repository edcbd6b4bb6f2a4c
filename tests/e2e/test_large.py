"""Beyond 2^31 elements and 2 GiB in one call.

Each case needs up to 5 GiB of memory. Its file lies in memory too, so that no other test's sync
waits for it.
"""
import os
import re
import tempfile

import h5py
import numpy as np
import pytest

from arrays import random_values
from driver_support import PRELOADS
from injection import fault, log_of

pytestmark = pytest.mark.in_memory

LENGTH = 2**31 + 4099
ONE_CALL = {"ranks": 1, "dtype": "int8", "shape": str(LENGTH), "sync": False}
OVERFLOW = {"api": "netcdf", "ranks": 1, "shape": "20000x30000", "sync": False}
VULCAN = {"io": "ompio", "fcoll": "vulcan"}
# Otherwise page faults take much of these tests' time.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


@pytest.fixture
def run_once(workspace):
    """Makes one pass of each case, over a target that is removed afterwards."""
    with tempfile.TemporaryDirectory(dir=workspace.target) as folder:
        yield lambda matrix, *flags, **more: workspace.run(
            matrix, *flags, warmup=0, seed=9, targets={"tmp": folder}, env=HUGE_PAGES, **more)


def assert_ends_in_the_pattern(values):
    first = 2**31 - 5000
    expected = random_values(np.dtype("int8"), 9, 0, LENGTH - first, first)
    assert np.array_equal(values[first:], expected)


@pytest.mark.parametrize("api", ["mpiio", "hdf5",
                                 pytest.param("posix", marks=pytest.mark.stack_independent)])
def test_over_two_billion_elements_are_written_in_one_call(run_once, api):
    second_call_fails = fault("error", min_bytes=4099, from_call=2)
    run = run_once({**ONE_CALL, "api": api, "env": second_call_fails}, "--keep")
    row = run.row(status="ok", verified="yes")
    assert int(row["bytes"]) == LENGTH <= os.path.getsize(row["file"])
    assert int(row["peak_rss_bytes"]) < LENGTH + 128 * 2**20
    if api == "hdf5":
        with h5py.File(row["file"]) as file:
            assert_ends_in_the_pattern(file["v0"])
    else:
        assert_ends_in_the_pattern(np.memmap(row["file"], np.int8, "r"))


def test_they_are_read_in_one_call(run_once):
    run = run_once({**ONE_CALL, "kernel": "read", "cache": "warm"})
    assert run.row(status="ok")["verified"] == "yes"


def assert_failed_within_vulcan(run, status):
    row = run.row(status=status, failed_phase="timed", failed_rank=0)
    stack = re.findall(r"^rank 0 frame \d+: (\S+) in ", log_of(run, row), re.M)
    assert stack.index("mca_fcoll_vulcan_file_write_all") < stack.index("H5Dwrite"), stack
    return row


def test_vulcan_fails_where_romio_works(run_once):
    """vulcan writes past a buffer. Without the fence, the heap's layout would decide what
    follows: one of several signals, or a hang."""
    fenced = {**OVERFLOW, "env": {"LD_PRELOAD": str(PRELOADS / "fence.so")}}
    row = assert_failed_within_vulcan(run_once({**fenced, **VULCAN}, code=1), "crash")
    assert row["failed_signal"] == "SIGSEGV" and "vulcan" in row["failed_in"]
    assert run_once({**fenced, "io": "romio"}).row(status="ok")["verified"] == "yes"


def test_a_hang_within_vulcan_shows_it_on_the_stack(run_once):
    hang = fault("overdue", "pwrite", bytes=256 * 256 * 4)
    run = run_once({**OVERFLOW, **VULCAN, "shape": "256x256", "env": hang}, code=1)
    assert_failed_within_vulcan(run, "timeout")
