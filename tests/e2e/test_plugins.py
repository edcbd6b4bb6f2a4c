"""The HDF5 plugins, in programs that know nothing of bench."""
import subprocess
import sys

import h5py
import hdf5plugin
import numpy as np
import pytest

from datafiles import (PLUGINS, digest, field, read_h5py, read_through_plugins, same_bits,
                       with_our_plugins, write_hdf5, zstd_decode)

NOISE = np.random.default_rng(1).integers(-2**31, 2**31, (32, 128), "i4")


def repack(tmp_path, values, filter_id, *numbers):
    """Has h5repack write the values with a mandatory filter, which it finds among our plugins."""
    plain = write_hdf5(tmp_path / "plain.h5", {"v0": values}, chunks=(16, 128))
    packed = tmp_path / "packed.h5"
    option = ",".join(map(str, (filter_id, 0, len(numbers), *numbers)))
    with_our_plugins("h5repack", "-f", f"UD={option}", plain, packed)
    with h5py.File(packed) as file:
        assert file["v0"].id.get_create_plist().get_filter(0)[0] == filter_id
        assert file["v0"].id.get_chunk_info(0).filter_mask == 0
    return packed


@pytest.mark.parametrize("name", ["lzf", "blosc", "zstd"])
def test_a_plugin_brings_no_hdf5_or_mpi_along(name):
    def symbols(which):
        listing = subprocess.check_output(["nm", "-D", which, PLUGINS / f"libbench_{name}.so"])
        return {line.split()[-1] for line in listing.decode().splitlines()}
    assert not [word for word in symbols("-u") if word.startswith(("H5", "MPI", "ompi"))]
    assert {word for word in symbols("--defined-only") if not word.startswith("_")} == {
        "H5PLget_plugin_type", "H5PLget_plugin_info"}


@pytest.mark.parametrize("values", [field((32, 128), "i4") // 500, NOISE], ids=["flat", "noise"])
@pytest.mark.parametrize("stage", [(32000, 4, 261, 8192), (32001, 2, 2, 4, 8192, 5, 1, 1)])
def test_the_reference_filters_read_what_ours_write(tmp_path, stage, values):
    assert same_bits(read_h5py(repack(tmp_path, values, *stage)), values)


def test_zstd_chunks_are_plain_frames(tmp_path):
    with h5py.File(repack(tmp_path, NOISE, 32015, 3)) as file:
        _, frame = file["v0"].id.read_direct_chunk((16, 0))
    assert zstd_decode(frame, NOISE.nbytes) == NOISE[16:].tobytes()


def test_ours_read_what_the_reference_filters_write(tmp_path):
    values = field((32, 128)) // 500
    paths = [write_hdf5(tmp_path / "lzf.h5", {"v0": values}, compression="lzf", shuffle=True),
             write_hdf5(tmp_path / "blosc.h5", {"v0": values}, **hdf5plugin.Blosc("lz4hc"))]
    assert read_through_plugins("netCDF4", paths) == [digest(values)] * 2


def test_chunks_that_do_not_state_their_size(tmp_path):
    values = np.full((32, 128), 0x07070707, "i4")
    # A frame with a 16 KiB window and no content size, whose one block repeats the byte 7.
    frame = bytes.fromhex("28b52ffd0020") + (values.nbytes << 3 | 3).to_bytes(3, "little") + b"\7"
    streamed = tmp_path / "streamed.h5"
    with h5py.File(streamed, "w") as file:
        dataset = file.create_dataset("v0", values.shape, "i4", chunks=values.shape,
                                      compression=32015, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0, 0), frame)
    paths = [streamed, repack(tmp_path, values, 32000, 4)]
    assert read_through_plugins("netCDF4", paths) == [digest(values)] * 2


@pytest.mark.parametrize("filter_id", [32000, 32001, 32015])
def test_a_damaged_chunk_is_an_error_in_the_reader(tmp_path, filter_id):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("v0", (64,), "i4", chunks=(64,), compression=filter_id,
                                      allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0,), b"\xff" * 40)
    script = ("import sys, netCDF4\n"
              "try: netCDF4.Dataset(sys.argv[1])['v0'][:]\n"
              "except RuntimeError as error: print(error)")
    assert b"HDF error" in with_our_plugins(sys.executable, "-c", script, tmp_path / "a.h5")
