"""`pattern: sample:`, `source` and imported configs, on files of every kind."""
import os
import re

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest
import yaml

from datafiles import (CLASSIC_FORMATS, COADS, ETOPO, digest, field, read_h5py, read_netcdf,
                       read_through_plugins, same_bits, write_hdf5, write_netcdf, zstd_size)
from harness import Workspace, bench


def shape_text(values):
    return "x".join(map(str, values.shape))


def dtype_text(values):
    return values.dtype.name.removeprefix("u")


def with_gaps(shape):
    values = field(shape)
    values.flat[::5] = np.nan
    values.flat[1::7] = -9999
    return values


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """FILE:VARIABLE, the APIs that open it, and the values that it holds."""
    folder, made = tmp_path_factory.mktemp("files"), []

    def add(write, name, values, apis, *arguments, **options):
        variables = {"before": field(values.shape, "i2"), name: values}
        path = write(folder / f"{len(made)} at 12:00", variables, *arguments, **options)
        path.chmod(0o444)
        made.append((f"{path}:{name}", apis, values))

    for form in CLASSIC_FORMATS:
        add(write_netcdf, "t", with_gaps((5, 7, 9)), ["pnetcdf"], form, unlimited=True)
    add(write_netcdf, "t", field((6, 11), "i1"), ["pnetcdf"], "NETCDF3_CLASSIC")
    add(write_netcdf, "t", field((6, 11), "u2") + 40000, ["pnetcdf"], "NETCDF3_64BIT_DATA")
    both = ["hdf5", "netcdf"]
    add(write_netcdf, "ocean/deep/t", with_gaps((5, 7, 9)), both, unlimited=True, zlib=True,
        fill_value=-9999)
    add(write_netcdf, "t", field((50,), "f8"), both, "NETCDF4_CLASSIC")
    add(write_hdf5, "t", field((6, 11), ">f8"), both)
    add(write_hdf5, "g/t", field((6, 11), ">u4"), both, compression="lzf", shuffle=True)
    add(write_hdf5, "t", field((6, 400), "i8"), both, **hdf5plugin.Blosc())
    add(write_hdf5, "t", field((6, 11), "c16") * (1 + 2j), ["hdf5"])
    add(write_hdf5, "t", field((6, 11), "c8") * (1 + 2j), ["hdf5"])

    def write_named_after_a_dimension(path, variables):
        with netCDF4.Dataset(path, "w") as file:
            group, values = file.createGroup("g"), variables["g/x"]
            axes = [group.createDimension(*axis) for axis in zip("yx", values.shape)]
            group.createVariable("x", values.dtype, axes)[:] = values
        return path

    def write_with_links(path, variables):
        other = write_hdf5(folder / "other.h5", {"u": field((3, 3))})
        with h5py.File(write_hdf5(path, variables), "a") as file:
            file["outside"] = h5py.ExternalLink(other, "/u")
            file["alias"] = h5py.SoftLink("/g")
        return path

    def write_with_a_class(path, variables):  # netCDF-C leaves such a file open
        with h5py.File(write_hdf5(path, variables), "a") as file:
            file["t"].attrs["CLASS"] = np.bytes_("ARRAY")
        return path

    add(write_with_a_class, "t", field((6, 11)), both)
    add(write_named_after_a_dimension, "g/x", field((6, 11)), both)
    add(write_with_links, "g/t", field((6, 11)), both)
    return made


def test_a_sample_of_its_own_shape_is_the_variable(workspace, files):
    run = workspace.run([{"api": "hdf5", "shape": shape_text(values), "dtype": dtype_text(values),
                          "pattern": f"sample:{reference}"} for reference, _, values in files],
                        "--keep", "--strict", warmup=0)
    for reference, _, values in files:
        row = run.row(pattern=f"sample:{reference}")
        assert row["verified"] == "yes"
        assert same_bits(read_h5py(row["file"]), values), reference


def test_a_source_is_read_verified_and_left_alone(workspace, files):
    def states():
        return [os.stat(reference.rpartition(":")[0]).st_ctime_ns for reference, _, _ in files]
    before = states()
    run = workspace.run([{"kernel": "read", "api": apis, "source": reference, "decomp": "cols"}
                         for reference, apis, _ in files], "--strict", warmup=0)
    for reference, apis, values in files:
        for api in apis:
            row = run.row(source=reference, api=api)
            assert "holes:" not in row["warnings"]
            assert (row["verified"], row["shape"], row["dtype"], row["bytes"], row["target"]) == (
                "yes", shape_text(values), dtype_text(values), str(values.nbytes), "")
    assert states() == before


def test_a_source_without_storage_is_flagged(workspace):
    path, classic, shape = workspace.folder / "a.h5", workspace.folder / "a.nc", (1000, 1000)
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("never", shape, "f4")
        file.create_dataset("no_chunk", shape, "f4", chunks=(50, 1000))
        file.create_dataset("some", shape, "f4", chunks=(50, 1000), compression="gzip")[:250] = 1
        file.create_dataset("most", shape, "f4", chunks=(50, 1000))[:950] = 1
        file.create_dataset("sparse", shape, "f4")[:500] = 1
        file.create_dataset("outside", data=field((4, 4)), external=str(workspace.folder / "raw"))
    with netCDF4.Dataset(classic, "w", format="NETCDF3_CLASSIC") as file:
        file.set_fill_off()
        axes = file.createDimension("time", None), file.createDimension("x", 10**6)
        file.createVariable("early", "f4", axes)
        file.createVariable("late", "f4", axes)[3] = 1
        file["early"][:3] = 1
    missing = {f"{path}:never": 100, f"{path}:no_chunk": 100, f"{path}:some": 75,
               f"{path}:most": None, f"{path}:sparse": 50, f"{path}:outside": None,
               f"{classic}:early": 25, f"{classic}:late": 75}
    # HDF5 1.10.8 fails in a collective read when only some of the chunks exist.
    run = workspace.run([{"kernel": "read", "api": "pnetcdf" if ".nc:" in source else "hdf5",
                          "access": "independent", "source": source} for source in missing],
                        "--strict", warmup=0)
    for source, percent in missing.items():
        found = re.findall(r"holes: about (\d+)%", run.row(source=source)["warnings"])
        assert list(map(int, found)) == ([pytest.approx(percent, abs=3)] if percent else []), source


def test_romio_reads_a_source_with_a_colon_in_its_name(workspace, files):
    run = workspace.run([{"kernel": "read", "api": apis, "source": reference, "io": "romio"}
                         for reference, apis, _ in (files[0], files[5])], "--strict", warmup=0)
    assert [row["verified"] for row in run.summary] == ["yes"] * 3


def test_an_api_that_cannot_open_the_source_is_skipped(workspace):
    blocks = [{"api": ["pnetcdf", "hdf5", "netcdf", "mpiio"], "source": f"{COADS}:SST"}]
    obstacles = {"form a cycle": h5py.SoftLink("/g"), "'link' leads nowhere": h5py.SoftLink("/no")}
    for number, link in enumerate(obstacles.values()):
        path = write_hdf5(workspace.folder / f"{number}.h5", {"g/t": field((4, 4))})
        with h5py.File(path, "a") as file:
            file["g/link"] = link
        blocks.append({"api": "netcdf", "source": f"{path}:g/t"})
    run = workspace.run([{"kernel": "read", **block} for block in blocks])
    assert {row["api"]: row["status"] for row in run.rows(source=f"{COADS}:SST")} == {
        "pnetcdf": "ok", "hdf5": "skipped", "netcdf": "skipped", "mpiio": "skipped"}
    for block, reason in zip(blocks, ["needs api: pnetcdf", *obstacles]):
        assert reason in run.row(api="netcdf", source=block["source"])["reason"]


def uncommented(text, first, count):
    lines = text.splitlines()
    start = next(i for i, line in enumerate(lines) if first in line)
    return yaml.safe_load("\n".join(line.replace("# ", "", 1) for line in lines[start:][:count]))


def test_the_offered_read_works_and_creates_nothing_beside_the_file(workspace):
    folder = workspace.folder / "data"
    folder.mkdir()
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("part", (64, 48), "f4", chunks=(8, 8))[:24] = 1
        packed = file.create_dataset("packed", (4, 4), "f4", chunks=(4, 4), compression=300,
                                     allow_unknown_filter=True)
        packed.id.write_direct_chunk((0, 0), bytes(64))
    before = folder.stat().st_mtime_ns
    reads = [uncommented(bench("import", folder / "a.h5", name).stdout, "# - kernel", 4)[0]
             for name in ("part", "packed")]
    run = workspace.run([{"shape": 4}, *reads], warmup=0)
    assert [row["status"] for row in run.summary] == ["ok", "ok", "skipped"]
    assert "filter 300" in run.summary[2]["reason"]
    assert folder.stat().st_mtime_ns == before


def test_imported_configs_run_and_write_the_same_values(workspace, files):
    configs = [bench("import", *reference.rsplit(":", 1)).stdout for reference, _, _ in files]
    blocks = [{**yaml.safe_load(config)["matrix"][0], "ranks": 2} for config in configs]
    sources = [uncommented(config, "# - kernel", 3)[0] for config in configs]
    run = workspace.run(blocks + sources, "--keep", "--strict", warmup=0)
    assert [row["verified"] for row in run.summary] == ["yes"] * 2 * len(files)
    for reference, _, values in files:
        row = run.row(pattern=f"sample:{reference}")
        read = read_netcdf if row["api"] == "pnetcdf" else read_h5py
        assert same_bits(read(row["file"]), values), reference


def test_an_imported_workload_writes_every_variable(workspace):
    values = field((20, 30))
    packed = write_netcdf(workspace.folder / "a.nc", {"g/t": values, "u": field((7,), "i2")},
                          zlib=True)
    for name, path in {"coads": COADS, "packed": packed}.items():
        (workspace.folder / f"{name}.yaml").write_text(bench("import", path, "--all").stdout)
    # PnetCDF 1.15.0 would hang in a blocking write of TIME, of which one rank has nothing.
    blocks = [{"workload": "coads.yaml", "nonblocking": True}, {"workload": "packed.yaml"}]
    run = workspace.run(blocks, "--keep", "--strict", warmup=0)

    def variables(path):
        with netCDF4.Dataset(path) as file:
            return {name: (each.size, each.dtype, len(each.ncattrs()))
                    for name, each in file.variables.items()}
    assert variables(run.row(workload="coads")["file"]) == variables(COADS)
    assert same_bits(read_netcdf(run.row(workload="packed")["file"], "g_t"), values)


def test_an_imported_config_runs_as_printed_and_with_its_records(workspace):
    config = workspace.folder / "coads.yaml"
    config.write_text(bench("import", COADS).stdout)
    bench("--config", config, "--output", workspace.folder / "plain", "--strict",
          "--set", "rounds=1", "--set", f"targets.tmp={workspace.target}")
    block = {**yaml.safe_load(config.read_text())["matrix"][0], "ranks": 2,
             **uncommented(config.read_text(), "# records", 2)}
    written = read_netcdf(workspace.run(block, "--keep").row()["file"])
    assert written.shape == (12, 90, 180)
    assert same_bits(written[0], read_netcdf(COADS, "SST")[0])


def test_samples_are_repeated_cut_and_converted(workspace):
    values = field((8, 30), "i2")
    common = {"api": "hdf5", "dtype": "int16", "filter": "zlib",
              "pattern": f"sample:{write_hdf5(workspace.folder / 'a.h5', {'t': values})}:t"}
    run = workspace.run([{**common, "shape": "20x70", "chunk": ["8x30", "8x70"]},
                         {**common, "shape": "5x7", "chunk": "5x7", "dtype": "float64"},
                         {**common, "shape": "4x30"},
                         {**common, "shape": "3x30", "filter": "none"}], "--keep")
    assert [row["shape"] for row in run.summary if "window:" in row["warnings"]] == ["5x7"]
    for chunk, repeats in [("8x30", False), ("8x70", True)]:
        row = run.row(chunk=chunk)
        assert ("repeated data:" in row["warnings"]) == repeats
        assert same_bits(read_h5py(row["file"]), np.tile(values, (3, 3))[:20, :70])
    row = run.row(dtype="float64")
    assert "converted:" in row["warnings"]
    assert re.search(r"window: [^;]*5x7 [^;]*8x30 [^;]*14\.6%", row["warnings"])
    assert same_bits(read_h5py(row["file"]), values[:5, :7].astype("f8"))


def sparse_file(path, shape, dtype, marks):
    """A variable of any size that takes no space: zeros, but for a few marked elements."""
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("t", shape, dtype, chunks=True, compression="lzf")
        for number, point in enumerate(marks, 1):
            dataset[point] = number
    return f"sample:{path}:t"


def test_a_large_sample_is_converted_in_pieces(workspace):
    marks = [(0, 0, 0), (0, 2999, 2999), (1, 0, 1), (1, 2796, 5), (1, 2999, 2999)]
    sample = sparse_file(workspace.folder / "a.h5", (2, 3000, 3000), "f8", marks)
    run = workspace.run({"api": "hdf5", "shape": "2x3000x3000", "dtype": "int8", "pattern": sample},
                        "--keep", warmup=0)
    written = read_h5py(run.row()["file"])
    assert [written[point] for point in marks] == [1, 2, 3, 4, 5] and written.sum() == 15


@pytest.mark.stack_independent
def test_a_sample_larger_than_memory_is_cut_to_a_window(workspace):
    sample = sparse_file(workspace.folder / "a.h5", (10**10, 1024), "f4", [(0, 3), (65536, 4)])
    row = workspace.run({"api": "hdf5", "ranks": 1, "shape": "65540x1024", "chunk": "1024x1024",
                         "filter": "blosc", "pattern": sample}, "--keep", warmup=0).row()
    assert "window: only the first 65536x1024" in row["warnings"]
    with h5py.File(row["file"]) as file:
        assert list(file["v0"][65536, 3:5]) == [1, 0]


def test_a_value_that_does_not_fit_is_an_error(workspace):
    path = write_hdf5(workspace.folder / "a.h5", {"t": with_gaps((4, 4))})
    row = workspace.run({"shape": "4x4", "dtype": "int32", "pattern": f"sample:{path}:t"},
                        code=1).row()
    assert row["status"] == "error" and "nan does not fit int32" in row["reason"]


@pytest.mark.parametrize("key, prefix", [("pattern", "sample:"), ("source", "")])
def test_a_bad_file_stops_the_run_before_any_launch(workspace, key, prefix):
    cut = workspace.folder / "cut.nc"
    cut.write_bytes(COADS.read_bytes()[:-5000])
    for reference, cause in [(f"{cut}:SST", "truncated"), (f"{COADS}:SSX", "did you mean 'SST'"),
                             (str(COADS), "FILE:VARIABLE")]:
        shape = {"shape": "4x4"} if prefix else {}
        run = workspace.run({"kernel": "read", "api": "pnetcdf", key: prefix + reference, **shape},
                            code=2)
        assert cause in run.done.stderr


def test_a_damaged_chunk_is_named(workspace):
    path = write_hdf5(workspace.folder / "a.h5", {"t": field((64, 64))}, compression="gzip",
                      chunks=(64, 64))
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    row = workspace.run({"shape": "64x64", "pattern": f"sample:{path}:t"}, code=1).row()
    assert row["status"] == "error"
    assert f"{path}: variable 't': its data is damaged" in row["reason"]


ROSE_CHUNK = (256, 1080)
ROSE_FILTERS = {
    "zlib:1": {"compression": "gzip", "compression_opts": 1, "shuffle": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "blosc:lz4:5": dict(hdf5plugin.Blosc("lz4", 5, hdf5plugin.Blosc.SHUFFLE)),
    "szip": {"compression": "szip", "shuffle": True},
    "zstd:3": None,
}


@pytest.fixture(scope="module")
def rose(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("rose")).run(
        {"api": ["hdf5", "netcdf"], "shape": "2161x4320", "chunk": "x".join(map(str, ROSE_CHUNK)),
         "pattern": f"sample:{ETOPO}:ROSE", "filter": list(ROSE_FILTERS), "shuffle": "byte",
         "sync": False},
        "--keep", "--strict", warmup=0)


def reference_size(folder, values, name):
    """The size of the same chunks under the same filter, from a writer that is not ours."""
    if ROSE_FILTERS[name]:
        return write_hdf5(folder / "a.h5", {"t": values}, chunks=ROSE_CHUNK,
                          **ROSE_FILTERS[name]).stat().st_size
    rows, columns = ROSE_CHUNK
    chunks = [values[y:y + rows, x:x + columns] for y in range(0, values.shape[0], rows)
              for x in range(0, values.shape[1], columns)]
    return sum(zstd_size(chunk.copy().view("u1").reshape(-1, 4).T.tobytes(), 3) for chunk in chunks)


@pytest.mark.stack_independent
@pytest.mark.parametrize("name", ROSE_FILTERS)
def test_the_relief_of_the_earth(rose, name, tmp_path):
    values = read_netcdf(ETOPO, "ROSE")
    ratio = values.nbytes / reference_size(tmp_path, values, name)
    rows = rose.rows(filter=name)
    assert [float(row["ratio"]) for row in rows] == [pytest.approx(ratio, rel=0.1)] * 2
    paths = [row["file"] for row in rows]
    assert read_through_plugins("h5py", paths) == [digest(values)] * 2
