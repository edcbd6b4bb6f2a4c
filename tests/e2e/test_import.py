"""What `bench import` prints. test_real_data.py runs such configs."""
import os
import random

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest
import yaml

from datafiles import CLASSIC_FORMATS, COADS, ETOPO, field, write_hdf5, write_netcdf
from harness import bench


def mirror(*operands, **options):
    done = bench("import", *operands, **options)
    assert done.stderr == ""
    (block,) = yaml.safe_load(done.stdout)["matrix"]
    return block


def refusal(*operands):
    done = bench("import", *operands, code=2)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def test_the_largest_variable_is_mirrored_by_its_absolute_path():
    block = mirror(ETOPO.name, cwd=ETOPO.parent)
    assert (block["api"], block["shape"], block["dtype"]) == ("pnetcdf", "2161x4320", "float32")
    assert block["pattern"] == f"sample:{ETOPO}:ROSE"


def test_a_variable_with_data_comes_before_a_larger_one_without(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("never", (2000, 2000), "f4")
        file.create_dataset("one_chunk", (2000, 2000), "f4", chunks=(2, 2))[0, 0] = 1
        file["t"] = field((3, 4))
    assert mirror(tmp_path / "a.h5")["pattern"].endswith(":t")
    assert "100% of it has no storage" in bench("import", tmp_path / "a.h5", "never").stdout


def test_an_unlimited_dimension_counts_in_full_and_records_are_offered():
    assert mirror(COADS, "SST")["shape"] == "12x90x180"
    assert "# records: 12\n    # shape: 90x180\n" in bench("import", COADS, "SST").stdout


def test_netcdf4_groups_chunks_and_filters(tmp_path):
    variables = {"top": field((4, 30)), "ocean/t": field((20, 30), "f8")}
    path = write_netcdf(tmp_path / "a.nc", variables,
                        zlib=True, complevel=6, shuffle=True, fletcher32=True, chunksizes=(2, 10))
    block = mirror(path)
    assert block == {**block, "api": "netcdf", "shape": "20x30", "dtype": "float64",
                     "chunk": "2x10", "filter": "zlib:6", "shuffle": "byte",
                     "pattern": f"sample:{path}:ocean/t"}
    assert mirror(path, "/ocean/t") == block
    assert "Not mirrored: fletcher32" in bench("import", path).stdout
    assert "did you mean 'ocean/t'?" in refusal(path, "t")


@pytest.mark.stack_independent
def test_file_and_variable_in_one_word(tmp_path):
    path = write_hdf5(tmp_path / "12:00.h5", {"g/t": field((2, 3)), "u": field((4, 5))})
    assert mirror(f"{path}:g/t") == mirror(path, "g/t")
    assert "no variable 'w'" in refusal(f"{path}:w")
    assert "12:30.h5: No such" in refusal(tmp_path / "12:30.h5")
    assert mirror(write_hdf5(f"{path}:u", {"t": field((6, 7))}))["shape"] == "6x7"


def test_dimensions_are_not_taken_for_variables(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("huge", 10**6)
        file.createDimension("x", 5)
        file.createVariable("huge", "i2", ("x",))[:] = 1
    block = mirror(tmp_path / "a.nc")
    assert block == {**block, "api": "netcdf", "shape": 5,
                     "pattern": f"sample:{tmp_path}/a.nc:huge"}
    for name in ("huge", "_nc4_non_coord_huge"):
        assert mirror(tmp_path / "a.nc", name) == block
    assert "no variable 'x'. It has: huge" in refusal(tmp_path / "a.nc", "x")


@pytest.mark.parametrize("options, expected", [
    ({"compression": "lzf"}, ("lzf", "none")),
    ({"compression": "szip", "shuffle": True}, ("szip", "byte")),
    (dict(hdf5plugin.Blosc("zstd", 7, hdf5plugin.Blosc.BITSHUFFLE)), ("blosc:zstd:7", "bit")),
])
def test_filters_of_other_writers(tmp_path, options, expected):
    path = write_hdf5(tmp_path / "a.h5", {"t": field((20, 30))}, chunks=(5, 30), **options)
    block = mirror(path)
    config = bench("import", path).stdout
    assert "Not mirrored" not in config and yaml.safe_load(config)["matrix"] == [block]
    assert (block["api"], block["filter"], block["shuffle"]) == ("hdf5", *expected)


def test_every_departure_from_the_file_gets_a_comment(tmp_path):
    def shuffle_last():
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_chunk((5, 30))
        creation.set_deflate(4)
        creation.set_shuffle()
        return creation

    departures = {
        "zlib level 0": {"compression": "gzip", "compression_opts": 0},
        "a shuffle without a compressor": {"shuffle": True},
        "a shuffle after the compressor": {"dcpl": shuffle_last()},
        "a separate shuffle before blosc": {"shuffle": True, **hdf5plugin.Blosc()},
        "szip's entropy coding": {"compression": "szip", "compression_opts": ("ec", 8)},
        "szip's 32 pixels per block": {"compression": "szip", "compression_opts": ("nn", 32)},
    }
    for departure, options in departures.items():
        path = write_hdf5(tmp_path / "a.h5", {"t": field((20, 30))}, **options)
        assert f"# Not mirrored: {departure}.\n" in bench("import", path).stdout
    with h5py.File(path, "a") as file:
        layout = h5py.VirtualLayout((20, 30), "f4")
        layout[:] = h5py.VirtualSource(file["t"])
        file.create_virtual_dataset("v", layout)
    assert "# Not mirrored: the virtual layout." in bench("import", path, "v").stdout


def test_a_virtual_dataset_counts_only_where_its_sources_are_there(tmp_path):
    layout = h5py.VirtualLayout((4, 50, 50), "f4")
    for i in range(4):
        layout[i] = h5py.VirtualSource(f"frame{i}.h5", "data", (50, 50))
    path = write_hdf5(tmp_path / "master.h5", {"angle": field((9, 9))})
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset("frames", layout)
    for flags in ([], ["--all"]):
        text = bench("import", path, *flags).stdout
        assert "shape: 9x9" in text and "frame0.h5:data is missing" in text and "50x50" not in text
    assert "frame0.h5:data is missing" in bench("import", path, "frames", code=2).stderr
    write_hdf5(tmp_path / "frame1.h5", {"data": field((50, 50))})
    write_hdf5(tmp_path / "frame2.h5", {"other": field((50, 50))})
    text = bench("import", path).stdout
    assert "shape: 4x50x50" in text and "About 75% of it has no storage" in text


def test_fill_values_do_not_pass_for_a_sample(workspace):
    path = workspace.folder / "sparse.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("big", (64, 64), "f4", chunks=(16, 64), compression="gzip")[:16] = 1
        file["plain"] = field((4, 4))
    text = bench("import", path, "--all").stdout
    assert "About 75% of it has no storage" in text and "sample:" not in text
    assert text.count("no storage") == 1
    run = workspace.run({"api": "hdf5", "ranks": 1, "shape": "64x64", "filter": "zlib:1",
                         "pattern": f"sample:{path}:big"})
    assert "no storage" in " ".join(bench("compare", run.folder, "--ratio", 1).stdout.split())


def test_what_netcdf4_adds_to_the_stored_values_gets_a_comment(tmp_path):
    path = write_netcdf(tmp_path / "a.nc", {"long": field((6, 5))}, unlimited=True)
    with netCDF4.Dataset(path, "a") as file:
        file.createVariable("short", "f4", file["long"].dimensions, significant_digits=3,
                            chunksizes=(2, 5))[:3] = 1
    short, long = (bench("import", path, name).stdout for name in ("short", "long"))
    for comment in ("netCDF reports 6x5", "Not mirrored: quantization", "one record, not 2"):
        assert comment in short and comment not in long
    assert "shape: 3x5" in short and "not the file's record r" in long


def test_a_filter_that_cannot_be_decoded_still_gives_a_config(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("t", (8, 8), "f4", compression=40001, compression_opts=(3, 9),
                            allow_unknown_filter=True)
    block = mirror(tmp_path / "a.h5")
    assert (block["filter"], block["pattern"]) == ("plugin:40001:3:9", "smooth")


@pytest.mark.parametrize("stored, dtype", [(">f8", "float64"), ("u2", "int16"), ("i1", "int8"),
                                           (">u8", "int64"), ("c16", "complex128"),
                                           ("c8", "complex64")])
def test_types(tmp_path, stored, dtype):
    block = mirror(write_hdf5(tmp_path / "a.h5", {"t": field((3, 4), stored)}))
    assert (block["dtype"], block["layout"]) == (dtype, "contiguous")


def test_names_stay_text(tmp_path):
    name = "a\nrounds 9 #'\" {é}\u2028, $HOME"
    path = write_hdf5(tmp_path / "- x: y\n#.h5", {name: field((3, 4))})
    config = yaml.safe_load(bench("import", path).stdout)
    assert set(config) == {"name", "matrix"}
    assert config["matrix"][0]["pattern"] == f"sample:{path}:{name}"


def arrays_of(path):
    text = bench("import", path, "--all").stdout
    workload = yaml.safe_load(text)
    return text, workload["api"], {array.pop("name"): array for array in workload["arrays"]}


@pytest.mark.parametrize("form, api", [("NETCDF3_64BIT_OFFSET", "pnetcdf"), ("NETCDF4", "netcdf")])
def test_all_mirrors_every_variable_of_a_netcdf_file(tmp_path, form, api):
    path = write_netcdf(tmp_path / "a.nc", {"t": field((3, 20, 30))}, form, True)
    with netCDF4.Dataset(path, "a") as file:
        file.createVariable("date", "S1", ("time", file.createDimension("chars", 80)))[2] = "x"
        file.createVariable("area", "f8", ("d0_1", "d0_2"))
        file.createVariable("record", "i4").setncatts({"units": "s", "long_name": "step"})
    _, found_api, arrays = arrays_of(path)
    for array in arrays.values():
        assert (array.pop("chunk", None) is not None) == (api == "netcdf" and "records" in array)
    assert (found_api, arrays) == (api, {
        "t": {"shape": "20x30", "dtype": "float32", "records": 3, "attributes": 1},
        "date": {"shape": 80, "dtype": "int8", "records": 3, "decomp": "root"},
        "area": {"shape": "20x30", "dtype": "float64"},
        "record_": {"shape": 1, "dtype": "int32", "decomp": "root", "attributes": 2}})


def test_all_keeps_filters_makes_names_unique_and_says_what_it_leaves_out(tmp_path):
    path = write_hdf5(tmp_path / "a.h5", {"g/t": field((20, 30)), "g_t": np.array([b"abc"] * 2),
                                          "flag\nx: 1": np.zeros(3, bool), "#:": field((70,))})
    with h5py.File(path, "a") as file:
        file["g/zz"], file["soft"] = file["g/t"], h5py.SoftLink("/g/t")
        file.create_dataset("packed", data=field((8, 30)), maxshape=(None, 30), chunks=(4, 30),
                            compression="gzip", shuffle=True)
    text, api, arrays = arrays_of(path)
    assert api == "hdf5" and list(arrays) == ["__", "g_t", "g_t-2", "packed"]
    assert (arrays["g_t-2"]["shape"], arrays["g_t-2"]["dtype"]) == ("2x3", "int8")
    assert arrays["packed"] == {"shape": "8x30", "dtype": "float32", "chunk": "4x30",
                                "filter": "zlib:4", "shuffle": "byte",
                                "pattern": f"sample:{path}:packed"}
    assert r'# Not mirrored: "flag\nx: 1: ' in text and "enumeration" in text
    assert "leave out 'packed'" in refusal(path, "packed", "--all")


@pytest.mark.stack_independent
def test_what_is_imported_runs_as_it_is(tmp_path):
    (tmp_path / "a$b").mkdir()
    path = write_hdf5(tmp_path / "a$b" / "a.h5", {"level": field((1, 20, 30))}, compression="gzip")
    with h5py.File(path, "a") as file:
        file["level"].attrs.update({f"a{number}": 1 for number in range(1001)})
        file.create_dataset("young", data=field((3, 2)), maxshape=(None, 2), chunks=(64, 2),
                            compression="szip")
    text, _, arrays = arrays_of(path)
    assert (arrays["level"]["decomp"], arrays["level"]["attributes"]) == ("1x*x*", 1000)
    assert "filter" not in arrays["young"] and text.count("Not mirrored") == 2
    (tmp_path / "all.yaml").write_text(text)
    (tmp_path / "one.yaml").write_text(bench("import", path).stdout)
    for call in ("--set", "workload=all.yaml"), ("--config", "one.yaml"):
        assert "Skipped" not in bench(*call, "--dry-run", cwd=tmp_path).stdout


def test_a_user_block_and_a_cycle_of_groups(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=1024) as file:
        file["g/t"] = field((3, 4))
        file["g/loop"] = file["g"]
        file["nowhere"] = h5py.SoftLink("/missing")
    assert mirror(tmp_path / "a.h5")["pattern"].endswith(":g/t")


def test_links_are_followed_or_named(tmp_path):
    write_hdf5(tmp_path / "other.h5", {"g/t": field((3, 4))})
    links = {":link": h5py.ExternalLink("other.h5", "/g/t"),
             ":link/t": h5py.ExternalLink("other.h5", "/g"),
             "external link to /t in gone.h5": h5py.ExternalLink("gone.h5", "/t"),
             "link to /t, which is missing": h5py.SoftLink("/t")}
    for outcome, link in links.items():
        path = write_hdf5(tmp_path / "a.h5", {})
        with h5py.File(path, "a") as file:
            file["link"] = link
        assert outcome in (mirror(path)["pattern"] if outcome[0] == ":" else refusal(path))


def test_a_class_of_type_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, kind in {"bit fields": h5py.h5t.STD_B8LE,
                           "references": h5py.h5t.STD_REF_OBJ,
                           "opaque values": h5py.h5t.create(h5py.h5t.OPAQUE, 3)}.items():
            h5py.h5d.create(file.id, name.encode(), kind, h5py.h5s.create_simple((4,)))
        names = list(file)
    for name in names:
        assert f"it holds {name}, not" in refusal(tmp_path / "a.h5", name)


def test_groups_may_lie_511_deep(tmp_path):
    def nest(levels):
        with h5py.File(tmp_path / "a.h5", "w") as group:
            for _ in range(levels):
                group = group.create_group("g")
            group["t"] = field((3, 4))
        return tmp_path / "a.h5"
    assert mirror(nest(511))["pattern"].endswith(":" + "g/" * 511 + "t")
    assert "the limit is 511 levels of groups" in refusal(nest(512))


@pytest.mark.stack_independent
def test_want_of_memory_is_not_blamed_on_the_file(tmp_path):
    path = write_netcdf(tmp_path / "a.nc", {"t": field((3, 4))})

    def within(kib):
        return bench("import", path, code=None, before=["prlimit", f"--as={kib * 1024}"])
    enough, too_little = 2**21, 2**12
    while enough - too_little > 128:
        middle = (enough + too_little) // 2
        done = within(middle)
        assert "damaged" not in done.stderr
        assert done.returncode or "api: netcdf" in done.stdout
        enough, too_little = (enough, middle) if done.returncode else (middle, too_little)
    assert "memory" in within(too_little - 256).stderr


@pytest.mark.parametrize("values, cause", [
    (np.float32(1), "scalar"),
    (np.array([b"ab", b"cd"]), "text"),
    (np.zeros((0, 5)), "no values"),
    (np.zeros((1,) * 7), "7 dimensions"),
    (np.zeros(3, "f2"), "floats of 16 bits"),
    (np.zeros(3, "f4,i4"), "compound"),
    (np.zeros(3, bool), "enumeration"),
])
def test_an_unusable_variable_is_explained_or_passed_over(tmp_path, values, cause):
    assert cause in refusal(write_hdf5(tmp_path / "a.h5", {"odd": values}))
    both = write_hdf5(tmp_path / "b.h5", {"odd": values, "t": field((1,), "i1")})
    assert cause in refusal(both, "odd")
    assert mirror(both)["pattern"].endswith(":t")


@pytest.mark.parametrize("unlimited", [False, True])
@pytest.mark.parametrize("form", [*CLASSIC_FORMATS, "NETCDF4"])
def test_a_truncated_file_is_refused(tmp_path, form, unlimited):
    path = write_netcdf(tmp_path / "a.nc", {"a": field((6, 5), "i2"), "b": field((6, 40))}, form,
                        unlimited)
    assert mirror(path)["shape"] == "6x40"
    for size in (path.stat().st_size - 1, 60):
        os.truncate(path, size)
        assert "truncated" in refusal(path)


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"])
def test_damage_never_crashes(tmp_path, form):
    path = write_netcdf(tmp_path / "a.nc", {"a": field((2, 3)), "b": field((2, 2))}, form, True)
    sound, chance, codes = path.read_bytes(), random.Random(1), set()
    for _ in range(15):
        damaged = bytearray(sound)
        damaged[chance.randrange(4, min(len(sound), 2000))] ^= 0xFF
        path.write_bytes(damaged)
        done = bench("import", path, code=None)
        assert done.returncode == 0 or done.stderr.startswith(f"bench: {path}: "), done.stderr
        codes.add(done.returncode)
    assert 2 in codes and codes <= {0, 2}


def test_what_is_not_a_data_file(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("hello")
    (tmp_path / "grib").write_text("GRIB....")
    os.mkfifo(tmp_path / "fifo")
    for name, cause in [("empty", "is empty"), ("text", "not a netCDF or HDF5"), ("grib", "GRIB"),
                        ("fifo", "not a regular file"), (".", "a folder"), ("gone", "No such")]:
        assert cause in refusal(tmp_path / name)
    assert "only local files" in refusal(ETOPO.as_uri())
