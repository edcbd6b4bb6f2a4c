"""Every filter through every API, as outside readers see the files."""
import re

import h5py
import numpy as np
import pytest

from datafiles import (WITH_PLUGINS, digest, field, read_h5py, read_through_plugins, same_bits,
                       with_our_plugins, write_hdf5)
from harness import ROOT, Run, Workspace, bench

BLOSC = [f"blosc:{codec}:5" for codec in ("blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd")]
FILTERS = ["zlib:4", "lzf", "zstd:3", *BLOSC]
IDS = {"zlib": 1, "szip": 4, "lzf": 32000, "blosc": 32001, "zstd": 32015}
PATTERNS = ["smooth", "random"]
# The middle chunks are shared between the two ranks, and the last are partial along both axes.
ARRAY = {"shape": "100x700", "chunk": "30x512", "sync": False}


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    common = {**ARRAY, "api": ["mpiio", "hdf5", "netcdf"], "pattern": PATTERNS}
    return Workspace(tmp_path_factory.mktemp("filters")).run([
        {**common, "filter": "none"},
        {**common, "filter": FILTERS, "shuffle": "byte"},
        {**common, "filter": ["lzf", "zstd:3", "blosc:lz4:5"]},
        {**common, "filter": "blosc:lz4:5", "shuffle": "bit"},
        {**common, "filter": "szip", "api": ["hdf5", "netcdf"], "pattern": "smooth"},
    ], "--keep", "--strict", warmup=0)


def filtered(run, **wanted):
    rows = [row for row in run.rows(**wanted) if row["filter"] != "none"]
    assert len(rows) >= len(FILTERS)
    return rows


def unfiltered_values(run, api, pattern):
    values = read_h5py(run.row(api=api, pattern=pattern, filter="none")["file"])
    assert values.shape == (100, 700) and len(np.unique(values)) > 1000
    return values


def pipeline(path):
    with h5py.File(path) as file:
        properties = file["v0"].id.get_create_plist()
        return [properties.get_filter(i) for i in range(properties.get_nfilters())]


def test_every_case_is_verified(kept):
    assert {(row["status"], row["verified"]) for row in kept.summary} == {("ok", "yes")}


@pytest.mark.parametrize("api", ["mpiio", "hdf5", "netcdf"])
def test_smooth_compresses_and_random_does_not(kept, api):
    assert 1.5 < float(kept.row(api=api, pattern="smooth", filter="zlib:4")["ratio"]) < 4
    plain = float(kept.row(api=api, pattern="smooth", filter="none")["ratio"])
    for row in filtered(kept, api=api, pattern="smooth", shuffle="byte"):
        assert float(row["ratio"]) > 1.15 * plain, row["filter"]
    for row in filtered(kept, api=api, pattern="random"):
        assert float(row["ratio"]) < 1.02, row["filter"]


def test_smooth_compresses_like_model_output_in_every_type(workspace):
    dtypes = ["int8", "int16", "int32", "int64", "float32", "float64", "complex64", "complex128"]
    run = workspace.run({"shape": "256x2048", "chunk": "rank", "filter": "zlib:4", "sync": False,
                         "shuffle": "byte", "pattern": "smooth", "dtype": dtypes}, warmup=0)
    ratios = {row["dtype"]: float(row["ratio"]) for row in run.summary}
    assert list(ratios) == dtypes
    assert all(1.5 < ratio < 4 for ratio in ratios.values()), ratios


def test_the_figures_agree_with_the_files(kept):
    for row in kept.summary:
        with open(row["file"], "rb") as file:
            size = len(file.read())
        assert int(row["file_bytes"]) == size
        assert float(row["ratio"]) == pytest.approx(100 * 700 * 4 / size, rel=1e-3)
        assert float(row["stored_mib_s"]) == pytest.approx(
            float(row["mib_s"]) / float(row["ratio"]), rel=1e-2)


@pytest.mark.parametrize("api", ["hdf5", "netcdf"])
def test_the_file_has_the_standard_pipeline(kept, api):
    for row in filtered(kept, api=api):
        name = row["filter"].split(":")[0]
        shuffle = [2] if row["shuffle"] == "byte" and name != "blosc" else []
        assert [stage[0] for stage in pipeline(row["file"])] == [*shuffle, IDS[name]]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("api", ["hdf5", "netcdf"])
def test_stock_h5py_reads_the_unfiltered_values(kept, api, pattern):
    expected = unfiltered_values(kept, api, pattern)
    for row in filtered(kept, api=api, pattern=pattern):
        if not row["filter"].startswith("zstd"):  # Debian's hdf5plugin has none
            assert same_bits(read_h5py(row["file"]), expected), row["filter"]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("api, module", [("hdf5", "h5py"), ("netcdf", "netCDF4")])
def test_python_reads_them_through_our_plugins(kept, api, module, pattern):
    paths = [row["file"] for row in filtered(kept, api=api, pattern=pattern)]
    assert set(read_through_plugins(module, paths)) == {
        digest(unfiltered_values(kept, api, pattern))}


@pytest.mark.parametrize("name", ["lzf", "blosc:lz4:5", "zstd:3"])
def test_h5dump_and_ncdump_read_them_through_our_plugins(kept, name, tmp_path):
    def file(api):
        return kept.row(api=api, pattern="random", filter=name, shuffle="byte")["file"]
    with_our_plugins("h5dump", "-d", "v0", "-b", "-o", tmp_path / "dump", file("hdf5"))
    assert (tmp_path / "dump").read_bytes() == unfiltered_values(kept, "hdf5", "random").tobytes()
    listing = with_our_plugins("ncdump", "-p", "9", file("netcdf")).decode()
    numbers = re.split(r"[,;]", listing.split(" v0 =")[1])[:-1]
    assert np.array_equal(np.array(numbers, "f4"),
                          unfiltered_values(kept, "netcdf", "random").ravel())


def test_every_type_reads_back(workspace):
    run = workspace.run({"kernel": "read", "api": ["mpiio", "hdf5", "netcdf"], "shape": "21x50",
                         "chunk": "8x33", "dtype": ["int8", "int16", "complex128"],
                         "filter": ["lzf", "blosc"], "shuffle": "byte"}, "--strict", warmup=0)
    assert [(row["status"], row["verified"]) for row in run.summary] == [("ok", "yes")] * 18


def test_what_cannot_work_is_skipped_with_the_reason(workspace):
    common = {**ARRAY, "api": "hdf5", "ranks": 1, "pattern": "smooth"}
    cases = {"needs filter: blosc": {"filter": "zlib", "shuffle": "bit"},
             "hdf5 or netcdf": {"filter": "szip", "api": "mpiio"},
             "compound": {"filter": "szip", "dtype": "complex128"},
             "8 elements": {"filter": "szip", "chunk": "1x7"},
             "at least 8": {"filter": "szip", "shape": "2x2", "chunk": "auto"},
             "needs chunks": {"filter": "szip", "shape": "4x2", "chunk": "auto", "ranks": 2,
                              "files": "per-rank"},
             "cannot shrink": {"filter": "szip", "pattern": "random", "api": ["hdf5", "netcdf"]},
             "no plugin for filter 40001": {"filter": "plugin:40001"}}
    run = workspace.run([common, *({**common, **case, "label": str(number)}
                                   for number, case in enumerate(cases.values()))])
    for number, reason in enumerate(cases):
        assert {(row["status"], reason in row["reason"]) for row in run.rows(label=number)} == {
            ("skipped", True)}, reason


def test_an_automatic_chunk_is_widened_for_szip(workspace):
    run = workspace.run({"api": "hdf5", "shape": ["4x2", "2x5"], "pattern": "zeros",
                         "dtype": "float64", "filter": "szip"}, "--strict", warmup=0)
    assert [row["chunk_used"] for row in run.summary] == ["4x2", "2x5"]


def test_a_plugin_takes_the_place_of_our_filter(workspace):
    plugins = {"plugin:32000": "lzf", "plugin:32001:0:0:0:0:5:0:1": "blosc:lz4:5",
               "plugin:32015:3": "zstd:3"}
    # Reading an HDF5 sample registers our filters, and must not displace the plugin.
    sample = write_hdf5(workspace.folder / "a.h5", {"t": field((100, 700))}, compression="lzf")
    run = workspace.run({**ARRAY, "api": ["hdf5", "netcdf"],
                         "pattern": ["random", f"sample:{sample}:t"],
                         "filter": [*plugins, *plugins.values()]},
                        "--keep", "--strict", env=WITH_PLUGINS, warmup=0)
    for plugin, ours in plugins.items():
        assert len(run.rows(filter=plugin, verified="yes")) == 4
        for row in run.rows(filter=plugin):
            twin = run.row(filter=ours, api=row["api"], pattern=row["pattern"])
            (theirs,), (own,) = pipeline(row["file"]), pipeline(twin["file"])
            assert (theirs[0], theirs[2]) == (own[0], own[2])
            assert b"plugin" in theirs[3] and b"plugin" not in own[3]


def test_our_filter_never_stands_in_for_a_missing_plugin(workspace):
    run = workspace.run({**ARRAY, "api": "hdf5", "ranks": 1, "filter": ["lzf", "plugin:32000"],
                         "label": ["a", "b", "c"]}, env={"HDF5_PLUGIN_PATH": str(workspace.target)})
    assert [row["status"] for row in run.rows(filter="lzf")] == ["ok"] * 3
    assert [row["status"] for row in run.rows(filter="plugin:32000")] == ["skipped"] * 3


@pytest.mark.parametrize("api, cause", [("hdf5", "not applied"), ("netcdf", "not applied|failure")])
def test_a_filter_that_is_not_applied_is_an_error(workspace, api, cause):
    """Blosc has no compressor 77, so the plugin declines every chunk. netCDF-C may refuse that."""
    run = workspace.run({**ARRAY, "chunk": "rank", "api": api,
                         "filter": "plugin:32001:0:0:0:0:5:0:77"},
                        code=1, env=WITH_PLUGINS, verify=False)
    row = run.row()
    assert (row["status"], row["mib_s"]) == ("error", "")
    assert re.search(cause, row["reason"])


@pytest.mark.parametrize("api", ["hdf5", "netcdf"])
def test_szip_never_passes_with_an_unreadable_file(workspace, api):
    values = np.random.default_rng(1).integers(-2**31, 2**31, (4, 512), "i4")
    values[:2] = 0
    sample = write_hdf5(workspace.folder / "a.h5", {"t": values})
    row = workspace.run({"api": api, "shape": "4x512", "chunk": "2x512", "dtype": "int32",
                         "filter": "szip", "pattern": f"sample:{sample}:t"},
                        "--keep", code=None, verify=False).row()
    if row["status"] == "ok":
        assert "filter: 1 of 2 chunks" in row["warnings"]
        assert same_bits(read_h5py(row["file"]), values)
    else:
        assert row["status"] == "error" and "stored raw" in row["reason"], row["reason"]


@pytest.mark.parametrize("name", ["compression", "chunking", "lzf-parallel"])
def test_shipped_configs_expand(name):
    done = bench("--config", ROOT / "configs" / f"{name}.yaml", "--dry-run")
    assert "netcdf" in done.stdout


def test_the_lzf_case_from_the_field(workspace):
    output = workspace.folder / "run"
    bench("--config", "lzf-parallel.yaml", "--output", output, "--strict", "--set", "rounds=1",
          "--set", "isolate=false", "--set", f"targets.tmp={workspace.target}", env=WITH_PLUGINS)
    assert [(row["ranks"], row["verified"]) for row in Run(output).summary] == [("4", "yes")] * 24
