"""A program for `bench record` to watch, on two ranks: each file has a habit of real programs."""
import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.rank


def shared(name, mode="w", **options):
    return h5py.File(name, mode, driver="mpio", comm=world, **options)


for number, each in enumerate([1, 2, 3, 4, 500, 500]):
    with shared(f"growing{number}.h5") as file:
        file.create_dataset("u", (2 * each,), "f8")[rank * each:(rank + 1) * each] = 1

sections = MPI.File.Open(world, "sections.bin", MPI.MODE_CREATE | MPI.MODE_WRONLY)
sections.Seek(rank * 1000)
for part in numpy.ones(1, "i4"), numpy.ones(100), numpy.ones(30, "f4"):
    sections.Write_all(part)
sections.Close()

if rank == 0:
    with h5py.File("input.h5", "w") as file:
        file["u"] = numpy.ones((2, 50))
world.Barrier()
with h5py.File("input.h5") as file:
    numpy.sum(file["u"][rank])

with h5py.File(f"uneven{rank}.h5", "w") as file:
    rows = 20 + 10 * rank
    series = file.create_dataset("u", (0, rows, 8), maxshape=(None, rows, 8), chunks=(1, 10, 8))
    for step in range(3):
        series.resize(step + 1, 0)
        series[step] = numpy.ones((rows, 8), "f4")
    file.copy("u", "backup")

with shared("odd.h5", alignment_interval=1000, alignment_threshold=1) as file:
    for dtype in "f4", "f8":
        file.create_dataset("again", (2, 4), dtype)[rank] = numpy.ones(4, dtype)
        del file["again"]
    packed = file.create_dataset("packed", (1, 2), maxshape=(None, 2), chunks=(64, 2),
                                 compression="szip")
    with packed.collective:
        packed[0, rank:rank + 1] = numpy.ones(1, "f4")
    file.create_dataset("group/slices", (4, 6, 8), "f8")

with shared("odd.h5", "r+") as file:
    if "group/slices" in file:
        slices = file["group/slices"]
        for row in range(3):
            slices[1, 3 * rank + row] = numpy.ones(8)
