"""Writes decomposition maps. `parts` has each rank's flat indices from 0, with -1 for a hole."""
import netCDF4
import numpy as np

CDF5 = "NETCDF3_64BIT_DATA"


def write_text_map(path, shape, parts, ending="\n"):
    with open(path, "w", newline=ending) as file:
        print(f"version 2001 npes {len(parts)} ndims {len(shape)} ", file=file)
        print(*reversed(shape), file=file)
        for rank, part in enumerate(parts):
            print(rank, len(part), file=file)
            print(" ".join(map(str, (np.asarray(part, "i8") + 1).tolist())), file=file)
        print("\nObtained 1 stack frames.\nmodel.exe() [0x13ff8e7]", file=file)
    return path


def write_box_map(path, shape, boxes):
    """`boxes` has a list of slices for each rank."""
    indices = np.arange(1, np.prod(shape) + 1).reshape(shape)
    with open(path, "w") as file:
        print(f"version 2001 npes {len(boxes)} ndims {len(shape)}", file=file)
        print(*reversed(shape), file=file)
        for rank, own in enumerate(boxes):
            print(rank, len(own), file=file)
            print(*(f"{indices[box].min()}:{indices[box].max()}" for box in own), file=file)
    return path


def add_integers(file, name, values):
    values = np.asarray(values, "i4")
    axes = [file.createDimension(f"{name}{axis}", size) for axis, size in enumerate(values.shape)]
    file.createVariable(name, "i4", axes)[...] = values


def write_pio_map(path, shape, parts, form=CDF5):
    table = np.full((len(parts), max(map(len, parts))), netCDF4.default_fillvals["i4"])
    for row, part in zip(table, parts):
        row[:len(part)] = part
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.array_order = "C"
        add_integers(file, "global_size", shape)
        add_integers(file, "maplen", [len(part) for part in parts])
        add_integers(file, "map", table)
    return path


def runs_of(part):
    part = np.asarray(part, "i8")
    part = part[part != -1]
    firsts = np.flatnonzero(np.diff(part, prepend=part[:1] - 2) != 1)
    return np.stack([part[firsts], np.diff(firsts, append=len(part))], axis=1)


def write_e3sm_maps(path, maps, form=CDF5, unowned=()):
    """`maps` gives D1, D2, ... as (shape, parts). Rank 0 also lists the `unowned` elements, as
    those to be filled."""
    with netCDF4.Dataset(path, "w", format=form) as file:
        for number, (shape, parts) in enumerate(maps, 1):
            own = [runs_of(part) for part in parts]
            listed = [np.concatenate([own[0], runs_of(unowned)]), *own[1:]]
            file.setncattr(f"D{number}.ndims", np.int32(len(shape)))
            file.setncattr(f"D{number}.dims", np.array(shape, "i4"))
            add_integers(file, f"D{number}.nreqs", [len(runs) for runs in listed])
            add_integers(file, f"D{number}.fill_starts", [len(runs) for runs in own])
            add_integers(file, f"D{number}.offsets", np.concatenate(listed)[:, 0])
            add_integers(file, f"D{number}.lengths", np.concatenate(listed)[:, 1])
    return path
