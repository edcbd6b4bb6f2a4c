"""One choice of filter, shuffle and chunk, for a ratio or within a time."""
import json

import pytest

from harness import bench
from synthetic import MIB, case, steady, write_run

pytestmark = pytest.mark.stack_independent


def packed(seconds, ratio, **columns):
    return case(steady(seconds), **{
        "api": "netcdf", "dtype": "float32", "layout": "chunked", "chunk": "auto",
        "chunk_used": "64x32", "shuffle": "none", "file_bytes": int(64 * MIB / ratio), **columns})


@pytest.fixture
def folder(tmp_path):
    return write_run(tmp_path / "run", [
        packed(1, 1, filter="none", shuffle="", layout="contiguous", chunk="", chunk_used=""),
        packed(2, 2, filter="zstd:1"), packed(3, 4, filter="zlib:1", shuffle="byte"),
        packed(6, 3.5, filter="zstd:9"), packed(9, 5, filter="zlib:9", shuffle="byte"),
        packed(1.5, 9, filter="blosc:5"), packed(1, 9, filter="blosc:1", status="corrupt")])


@pytest.mark.parametrize("goal, best, met", [
    (("--ratio", 3), "filter=zlib:1 shuffle=byte", True), (("--ratio", 1.5), "zstd:1", True),
    (("--ratio", 8), "zlib:9", False), (("--within", "7s"), "zlib:1", True),
    (("--within", "1.6s"), "filter=none", True), (("--within", "0.1s"), "filter=none", False)])
def test_the_choice_meets_the_goal_and_never_has_a_codec_that_corrupted(folder, goal, best, met):
    (choice,) = json.loads(bench("compare", folder, *goal, "--json").stdout)["choices"]
    assert best in choice["best"] and choice["recommended"] == met


def test_the_calls_are_ready_to_paste(folder):
    text = bench("compare", folder, "--ratio", 3).stdout
    assert "2.00 times as fast" in " ".join(text.split()) and "made up" in " ".join(text.split())
    for call in ("NC_CHUNKED, (const size_t[]){64, 32})",
                 "nc_def_var_deflate(ncid, varid, 1, 0, 0)",
                 "nc_def_var_filter(ncid, varid, 1, 1, (const unsigned[]){1})"):
        assert call in text


def choice_of(folder, *flags):
    return json.loads(bench("compare", folder, "--ratio", 2, *flags, "--json").stdout)["choices"][0]


def test_wrong_data_counts_also_where_it_is_not_selected(tmp_path):
    folder = write_run(tmp_path / "run", [
        packed(1, 3, filter="zstd:1"), packed(2, 3, filter="zlib:1"),
        packed(1, 3, filter="zstd:1", api="hdf5", status="corrupt"),
        packed(2, 3, filter="zlib:1", api="hdf5")])
    assert "zlib" in choice_of(folder, "--where", "api=netcdf")["best"]


def test_the_choice_tells_of_rounding_and_keeps_a_workloads_own_chunks(tmp_path):
    lossy = choice_of(write_run(tmp_path / "a", [
        packed(1, 3, filter="zlib:1", quantize="bitround:8")]))
    assert "nc_def_var_quantize(ncid, varid, NC_QUANTIZE_BITROUND, 8);" in lossy["calls"]
    assert "quantize=bitround:8" in lossy["advice"]
    several = choice_of(write_run(tmp_path / "b", [packed(1, 3, filter="zlib:1", workload="wrf")]))
    assert "chunk=auto" in several["best"]


def test_a_goal_that_cannot_be_judged_is_refused(folder, tmp_path):
    assert "at least 1" in bench("compare", folder, "--ratio", 0.3, code=2).stderr
    assert "one of" in bench("compare", folder, "--ratio", 2, "--within", 1, code=2).stderr
    plain = write_run(tmp_path / "plain", [case(steady(1))])
    assert "no compressed write" in bench("compare", plain, "--ratio", 2, code=1).stderr
