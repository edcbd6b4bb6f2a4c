"""Decomposition maps in each format, as their libraries save them. The unit tests cover text."""
import re

import netCDF4
import numpy as np
import pytest
import yaml

from datafiles import field, read_h5py, write_netcdf
from harness import Run, bench
from maps import write_box_map, write_e3sm_maps, write_pio_map, write_text_map

pytestmark = pytest.mark.stack_independent

SHAPE = (3, 4)
PARTS = [[6, 7, -1, 8, 0, 1], [], [2, -1, 11], [5, 10]]
UNOWNED = [3, 4, 9]


def dry_run(reference, code=0):
    return bench("--set", f"decomp=map:{reference}", "--set", "ranks=1", "--dry-run", code=code)


def case_id(reference):
    (found,) = re.findall(r"^c[0-9a-f]{16}", dry_run(reference).stdout, re.MULTILINE)
    return found


def refusal(reference):
    message = dry_run(reference, code=2).stderr
    assert str(reference).split(":")[0] in message
    return message


def in_every_format(folder, shape, parts, unowned=()):
    found = [write_text_map(folder / "a.dat", shape, parts, "\r\n")]
    for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"):
        both = [((12,), [[0]]), (shape, parts)]
        found += [write_pio_map(folder / f"{form}.nc", shape, parts, form),
                  f"{write_e3sm_maps(folder / f'{form}e.nc', both, form, unowned)}:D2"]
    return found


def test_one_map_is_one_case_in_every_format(tmp_path):
    ids = {case_id(reference) for reference in in_every_format(tmp_path, SHAPE, PARTS, UNOWNED)}
    assert len(ids) == 1
    assert case_id(write_pio_map(tmp_path / "other.nc", SHAPE, PARTS[::-1])) not in ids


def test_each_format_is_loaded_on_fewer_ranks(workspace):
    references = in_every_format(workspace.folder, SHAPE, PARTS, UNOWNED)
    run = workspace.run([{"api": "hdf5", "ranks": 3, "decomp": f"map:{reference}", "fill": True,
                          "shape": "3x4", "pattern": "ramp", "label": f"n{number}"}
                         for number, reference in enumerate(references)],
                        "--keep", "--strict", warmup=0)
    assert len(run.summary) == len(references)
    for row in run.summary:
        assert (row["bytes"], row["verified"]) == ("36", "yes")
        assert list(read_h5py(row["file"]).flat) == [i * (i not in UNOWNED) for i in range(12)]


def slowest_first(folder, name, parts):
    """A 3x8 array, as ParallelIO's C interface lists it."""
    return write_text_map(folder / name, (8, 3), parts)


def test_the_order_of_a_text_maps_axes(workspace):
    halves = np.arange(24).reshape(3, 2, 4).swapaxes(0, 1).reshape(2, 12)
    shown = slowest_first(workspace.folder, "shown.dat", halves)
    hidden = slowest_first(workspace.folder, "hidden.dat", [range(12), range(12, 24)])
    assert case_id(shown) == case_id(write_pio_map(workspace.folder / "a.nc", (3, 8), halves))
    blocks = [("3x8", shown, {}), ("8x3", shown, {"map_order": "fortran"}),
              ("3x8", hidden, {"map_order": "c"}), ("8x3", hidden, {"shape": "8x3"})]
    run = workspace.run([{"api": "hdf5", "decomp": f"map:{path}", "label": f"n{i}", **more}
                         for i, (_, path, more) in enumerate(blocks)], "--keep", warmup=0)
    for i, (shape, _, _) in enumerate(blocks):
        row = run.row(label=f"n{i}", shape=shape, verified="yes")
        assert "x".join(map(str, read_h5py(row["file"]).shape)) == shape
    asked = bench("--set", f"decomp=map:{hidden}", "--set", "api=hdf5", "--dry-run", code=2)
    assert all(word in asked.stderr for word in ("map_order", "3x8", "8x3"))

    # A run keeps its meaning, also one that an earlier release stored without the order.
    record = run.record
    del record["config"]["matrix"][1]["map_order"]
    (run.folder / "run.yaml").write_text(yaml.safe_dump(record))
    bench("--resume", run.folder, "--set", "rounds=2")
    assert [(row["shape"], row["rounds"]) for row in Run(run.folder).summary] == [
        (shape, "2") for shape, _, _ in blocks]


def test_readers_may_share_elements(workspace):
    runs = write_text_map(workspace.folder / "halo.dat", (40,),
                          [[39, *range(21)], [*range(19, 40), 0, 0], range(5, 35)])
    boxes = write_box_map(workspace.folder / "boxes.dat", (4, 10),
                          [[np.s_[:, :6], np.s_[:, 2:7]], [np.s_[:, 4:]]])
    run = workspace.run({"kernel": "read", "api": ["mpiio", "hdf5", "netcdf", "pnetcdf"],
                         "decomp": [f"map:{runs}", f"map:{boxes}"], "variables": 2,
                         "access": ["independent", "aggregate"]}, warmup=0)
    assert [(row["bytes"], row["verified"]) for row in run.summary] == [("320", "yes")] * 16
    assert "two writers" in refusal(runs)


@pytest.mark.parametrize("ranks", [2, 700])
def test_a_map_longer_than_the_readers_window(tmp_path, ranks):
    parts = np.array_split(np.random.default_rng(1).permutation(140001), ranks)
    assert len({case_id(each) for each in in_every_format(tmp_path, (140001,), parts)}) == 1


@pytest.mark.parametrize("name, at, value, cause", [
    ("map", (2, 2), 12, "map[2][2]: index 12 lies outside the array of 3x4"),
    ("map", (2, 0), 7, "map[2][0]: index 7 has two writers, ranks 0 and 2"),
    ("maplen", 3, 3, "map[3][2]: index -2147483647 lies outside"),
    ("maplen", 3, 7, "maplen[3]: rank 3: 7 entries, but a row of map holds 6"),
    ("global_size", 0, 0, "its array has a dimension of 0"),
    ("D1.offsets", 0, 10, "D1.offsets[0]: rank 0: the run from index 10 ends outside"),
    ("D1.lengths", 2, 5, "D1.offsets[2]: rank 2: index 6 has two writers, ranks 0 and 2"),
    ("D1.lengths", 1, -2, "D1.lengths[1]: rank 0: the length -2 is negative"),
    ("D1.nreqs", 2, 4, "D1.lengths ends after 6 values"),
    ("D1.nreqs", 0, 2 * 10**9, "more than the limit of 500 million entries"),
    ("D1.fill_starts", 0, 3, "D1.fill_starts[0]: rank 0: 3 lies outside its 2 requests"),
])
def test_a_wrong_number_is_refused_with_its_place(tmp_path, name, at, value, cause):
    path = tmp_path / "a.nc"
    if name.startswith("D1"):
        write_e3sm_maps(path, [(SHAPE, PARTS)])
    else:
        write_pio_map(path, SHAPE, PARTS)
    with netCDF4.Dataset(path, "a") as file:
        file[name][at] = value
    assert cause in refusal(path)


def test_counts_that_disagree_with_the_lists_are_refused(tmp_path):
    path = write_e3sm_maps(tmp_path / "a.nc", [(SHAPE, PARTS)] * 2)
    with netCDF4.Dataset(path, "a") as file:
        file["D1.nreqs"][3] = file["D1.fill_starts"][3] = 1
        file.setncattr("D2.ndims", np.int32(3))
    assert re.search("D1.nreqs .* 5 .*D1.offsets has 6", refusal(f"{path}:D1"))
    assert re.search("D2.ndims is 3.*D2.dims has 2", refusal(f"{path}:D2"))


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_missing_part_is_named(tmp_path, form):
    path = write_e3sm_maps(tmp_path / "a.nc", [(SHAPE, PARTS)] * 4, form)
    with netCDF4.Dataset(path, "a") as file:
        file.delncattr("D2.dims")
        file.setncattr("D3.dims", "3x4")
        file.renameVariable("D4.lengths", "other")
    for name, cause in {"": "it holds the maps D1, D2, D3, D4", ":D5": "unknown map 'D5'",
                        ":D2": "the attribute D2.dims is missing",
                        ":D3": "D3.dims must hold 1 to 6 integers",
                        ":D4": "the variable D4.lengths is missing"}.items():
        assert cause in refusal(f"{path}{name}")
    assert "not a map" in refusal(write_netcdf(tmp_path / "b.nc", {"t": field(SHAPE)}, form))
    assert "a single map" in refusal(f"{write_pio_map(tmp_path / 'c.nc', SHAPE, PARTS, form)}:D1")
