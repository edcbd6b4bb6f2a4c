"""A program for `bench record` to watch: a dataset for each rank, a copied id, and a link."""
import ctypes

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
hdf5 = next(line.split()[-1] for line in open("/proc/self/maps")
            if "libhdf5_openmpi.so" in line)
with h5py.File("blocks.h5", "w", driver="mpio", comm=world) as file:
    blocks = [file.create_dataset(f"block{rank}", (5, 6), "f4") for rank in range(world.size)]
    # As the C++ interface does when a file is passed by value.
    ctypes.CDLL(hdf5).H5Iinc_ref(ctypes.c_int64(file.id.id))
    ctypes.CDLL(None).H5Fclose(ctypes.c_int64(file.id.id))
    blocks[world.rank][...] = numpy.ones((5, 6), "f4")
if world.rank == 0:
    with h5py.File("index.h5", "w") as file:
        file["first"] = h5py.ExternalLink("blocks.h5", "block0")
        numpy.sum(file["first"][...])
