"""Users' files of each kind, and the outside readers of the files that bench keeps."""
import ctypes
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401 (gives h5py its blosc)
import netCDF4
import numpy as np

from harness import BUILD

PLUGINS = BUILD / "plugins"
WITH_PLUGINS = {"HDF5_PLUGIN_PATH": str(PLUGINS)}
ETOPO = Path("/usr/share/ferret-vis/data/etopo5.cdf")
COADS = ETOPO.with_name("coads_climatology.cdf")
CLASSIC_FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def field(shape, dtype="f4"):
    """Values that differ from their neighbours along every axis."""
    return (np.arange(np.prod(shape)) * 7 % 30011).reshape(shape).astype(dtype)


def write_netcdf(path, variables, form="NETCDF4", unlimited=False, **options):
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.title = "an attribute of odd length"
        if unlimited:
            file.createDimension("time", None)
        for number, (name, values) in enumerate(variables.items()):
            dimensions = ["time"] if unlimited else []
            for axis in range(len(dimensions), values.ndim):
                dimensions.append(file.createDimension(f"d{number}_{axis}", values.shape[axis]))
            variable = file.createVariable(name, values.dtype, tuple(dimensions), **options)
            variable.set_auto_maskandscale(False)
            variable.units = "K"
            variable[...] = values
    return path


def write_hdf5(path, variables, **options):
    with h5py.File(path, "w") as file:
        for name, values in variables.items():
            file.create_dataset(name, data=values, **options)
    return path


def read_netcdf(path, name="v0"):
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        return file[name][...]


def read_h5py(path, name="v0"):
    with h5py.File(path, "r") as file:
        return file[name][...]


def with_our_plugins(*command):
    """Runs another program as docs/workloads.md tells users to, and returns its output."""
    done = subprocess.run([str(word) for word in command], env={**os.environ, **WITH_PLUGINS},
                          capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def digest(values):
    return hashlib.sha1(values.tobytes()).hexdigest()


def read_through_plugins(module, paths):
    """The digest of each file's v0, from a Python that has no filters but h5py's and ours."""
    opener = {"h5py": "h5py.File", "netCDF4": "netCDF4.Dataset"}[module]
    script = (f"import hashlib, sys, numpy, {module}\n"
              "for path in sys.argv[1:]:\n"
              f"    with {opener}(path, 'r') as file:\n"
              "        print(hashlib.sha1(numpy.asarray(file['v0'][...])).hexdigest())\n")
    lines = with_our_plugins(sys.executable, "-c", script, *paths).decode().split()
    assert len(lines) == len(paths)
    return lines


def zstd_decode(frame, room):
    """Debian's hdf5plugin has no zstd, so the library itself is the outside reader."""
    chunk = ctypes.create_string_buffer(room)
    size = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(
        chunk, ctypes.c_size_t(room), frame, ctypes.c_size_t(len(frame)))
    assert size > 0
    return chunk.raw[:size]


def zstd_size(chunk, level):
    frame = ctypes.create_string_buffer(2 * len(chunk))
    size = ctypes.CDLL("libzstd.so.1").ZSTD_compress(
        frame, ctypes.c_size_t(len(frame)), chunk, ctypes.c_size_t(len(chunk)), level)
    assert size > 0
    return size


def same_bits(found, expected):
    """Equality that also holds for NaN, whatever the byte order and sign of the types."""
    def bits(values):
        return values.astype(values.dtype.newbyteorder("=")).tobytes()
    return found.shape == expected.shape and bits(found) == bits(expected)
