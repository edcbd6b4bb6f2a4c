"""A program for `bench record` to watch: parallel h5py, with names that are not tame."""
import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
own = slice(10 * world.rank, 10 * world.rank + 10)
own_rows = slice(3 * world.rank, 3 * world.rank + 3)
with h5py.File("fields: #$(x)\n.h5", "w", driver="mpio", comm=world) as file:
    for step in range(3):
        field = file.create_dataset(f"step{step}/field", (10 * world.size, 30), "f4")
        with field.collective:
            field[own] = numpy.ones((10, 30), "f4")
    odd = file.create_dataset("a: b\n- {c}", (4, 10 * world.size), "i2", chunks=(4, 10))
    odd[:, own] = numpy.ones((4, 10), "i2")
    table = file.create_dataset("table", (10 * world.size,), [("id", "i4"), ("x", "f8")])
    table[own] = numpy.zeros(10, table.dtype)
    tiled = file.create_dataset("tiled", (4 * world.size, 6), "f8")
    for columns in (slice(4, 6), slice(0, 1), slice(1, 4)):
        tiled[4 * world.rank:4 * world.rank + 4, columns] = numpy.ones((4, 6))[:, columns]
    # To repeat a row, h5py moves one selection along with H5Soffset_simple.
    file.create_dataset("repeated", (3 * world.size, 7), "i1")[own_rows] = numpy.ones(7, "i1")
    try:
        file["absent"]
    except KeyError as error:
        print(error)
