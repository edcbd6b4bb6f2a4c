"""What a case's file must hold, and readers that follow docs/results.md alone."""
import itertools
import struct
import zlib

import h5py
import netCDF4
import numpy as np

MASK = 2**64 - 1


def sizes(text):
    return tuple(int(size) for size in text.split("x"))


def count(row, name):
    return max(int(row[name] or 0), 1)


def mix64(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def random_values(dtype, seed, array, length, first=0):
    """Elements `first` onwards of `pattern: random`, within the first 16 GiB."""
    key = mix64(mix64(mix64(seed) + array & MASK))
    word, skipped = divmod(first * dtype.itemsize, 4)
    x = np.arange(word, word + length * dtype.itemsize // 4 + 2, dtype=np.uint32)
    x = x * np.uint32(0x9E3779B1) + np.uint32(key & 0xFFFFFFFF)
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13 ^ np.uint32(key >> 32)) * np.uint32(0xC2B2AE35)
    x ^= x >> 16
    if dtype.kind != "i":
        exponent = np.uint32(0x7F800000 if dtype in (np.float32, np.complex64) else 0x7FF00000)
        x[x & exponent == exponent] ^= np.uint32(0x40000000)
    return np.frombuffer(x.tobytes()[skipped:], dtype, length)


def ramp_values(dtype, array, length):
    if dtype.kind == "c":
        return (np.arange(2 * length) + array).astype(f"f{dtype.itemsize // 2}").view(dtype)
    return (np.arange(length) + array).astype(dtype)


def expected_arrays(row, seed, shape=None):
    """Indexed by array, record and position."""
    shape, dtype = shape or sizes(row["shape"]), np.dtype(row["dtype"])
    records = count(row, "records")
    longer = (shape[0] + records - 1, *shape[1:])
    length, arrays = int(np.prod(longer)), []
    for array in range(count(row, "variables") * count(row, "groups")):
        values = (ramp_values(dtype, array, length) if row["pattern"] == "ramp"
                  else random_values(dtype, seed, array, length)).reshape(longer)
        arrays.append([values[record:record + shape[0]] for record in range(records)])
    return np.array(arrays)


def variable_names(row):
    names = [f"v{i}" for i in range(count(row, "variables"))]
    joint = "_" if row["api"] == "pnetcdf" else "/"
    return [f"g{g}{joint}{name}" for g in range(int(row["groups"])) for name in names] or names


def chunk_slices(shape, chunk):
    return itertools.product(*([slice(at, at + step) for at in range(0, size, step)]
                               for size, step in zip(shape, chunk)))


def read_raw(row, path, shape):
    dtype = np.dtype(row["dtype"])
    values = np.empty((count(row, "records"), len(variable_names(row)), *shape), dtype)
    chunk = sizes(row["chunk_used"]) if row["chunk_used"] else shape
    alignment = 1 if row["alignment"] == "default" else int(row["alignment"])
    with open(path, "rb") as file:
        for array in values.reshape(-1, *shape):
            file.seek(-file.tell() % alignment, 1)
            for part in chunk_slices(shape, chunk):
                array[part].flat = np.frombuffer(file.read(array[part].nbytes), dtype)
        assert not file.read()
    return values.swapaxes(0, 1)


def read_benchz(row, path, decoders=None):
    with open(path, "rb") as file:
        data = file.read()
    header = struct.Struct("=8s3q6q6q2q")
    magic, element_bytes, arrays, dims, *rest = header.unpack_from(data)
    shape, chunk, (filter_id, shuffled) = rest[:dims], rest[6:6 + dims], rest[12:]
    assert magic == b"BENCHZ1\0"
    decode = {1: lambda frame, room: zlib.decompress(frame), **(decoders or {})}[filter_id]
    values = np.empty((arrays, *shape), row["dtype"])
    entry, stored = header.size, 0
    for array, part in itertools.product(values, chunk_slices(shape, chunk)):
        offset, length = struct.unpack_from("=2q", data, entry)
        raw = np.frombuffer(decode(data[offset:offset + length], array[part].nbytes), np.uint8)
        if shuffled:
            raw = raw.reshape(element_bytes, -1).T
        array[part].flat = np.frombuffer(raw.tobytes(), values.dtype)
        entry, stored = entry + 16, stored + length
    assert entry + stored == len(data)
    return values.reshape(count(row, "records"), -1, *shape).swapaxes(0, 1)


def read_library(row, path):
    if row["api"] == "hdf5":
        with h5py.File(path) as file:
            arrays = [file[name][...] for name in variable_names(row)]
    else:
        with netCDF4.Dataset(path) as file:
            file.set_auto_mask(False)
            arrays = [file[name][...] for name in variable_names(row)]
    values = np.array(arrays)
    if values.dtype.names == ("r", "i"):
        values = values.view(row["dtype"])
    return values if int(row["records"] or 0) else values[:, np.newaxis]


def stored_arrays(row, path=None, shape=None, decoders=None):
    """The kept file, in the form of expected_arrays."""
    path = path or row["file"]
    if row["api"] not in ("mpiio", "posix"):
        return read_library(row, path)
    if row["filter"] != "none":
        return read_benchz(row, path, decoders)
    return read_raw(row, path, shape or sizes(row["shape"]))
