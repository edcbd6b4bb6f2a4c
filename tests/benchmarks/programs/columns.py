"""For record.py: parallel h5py writes three files of eight arrays, split by columns."""
import h5py
import numpy
from mpi4py import MPI

ROWS, WIDTH = 4096, 128

world = MPI.COMM_WORLD
values = numpy.random.random((ROWS, WIDTH)).astype("f4")
seconds = 0.0
for output in range(3):
    world.Barrier()
    start = MPI.Wtime()
    with h5py.File(f"columns{output}.h5", "w", driver="mpio", comm=world) as file:
        for number in range(8):
            array = file.create_dataset(f"tracer{number}", (ROWS, WIDTH * world.size), "f4")
            with array.collective:
                array[:, WIDTH * world.rank:WIDTH * (world.rank + 1)] = values
    seconds += MPI.Wtime() - start
slowest = world.reduce(seconds, MPI.MAX)
if world.rank == 0:
    print(f"seconds in I/O: {slowest}")
