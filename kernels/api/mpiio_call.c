#include "kernels/api/mpiio_call.h"

int mpiio_open(const struct array_file *file, MPI_File *handle)
{
    int mode = file->writing ? MPI_MODE_CREATE | MPI_MODE_RDWR : MPI_MODE_RDONLY;
    return MPI_CHECK(file->problem,
                     MPI_File_open(file->comm, file->path, mode, file->hints, handle));
}

int mpiio_check_count(const struct array_file *file, const MPI_Status *status,
                      const struct message *memory)
{
    MPI_Count size, moved;
    MPI_TRY(file->problem, MPI_Type_size_x(memory->type, &size));
    MPI_TRY(file->problem, MPI_Get_elements_x(status, MPI_BYTE, &moved));
    long long wanted = (long long)size * memory->count;
    if (wanted == 0 || moved == wanted)
        return 0;
    return FAIL(file->problem, "MPI-IO reported success, but %s %lld of %lld bytes",
                file->writing ? "wrote" : "read", (long long)moved, wanted);
}

int mpiio_move(const struct array_file *file, MPI_File handle, bool collective, int64_t offset,
               void *values, const struct message *memory)
{
    struct problem *problem = file->problem;
    int count = memory->count;
    MPI_Datatype type = memory->type;
    MPI_Status status = {0};
    if (file->writing && collective)
        MPI_TRY(problem, MPI_File_write_at_all(handle, offset, values, count, type, &status));
    else if (collective)
        MPI_TRY(problem, MPI_File_read_at_all(handle, offset, values, count, type, &status));
    else if (file->writing && count)
        MPI_TRY(problem, MPI_File_write_at(handle, offset, values, count, type, &status));
    else if (count)
        MPI_TRY(problem, MPI_File_read_at(handle, offset, values, count, type, &status));
    return mpiio_check_count(file, &status, memory);
}

int mpiio_start(const struct array_file *file, MPI_File handle, int64_t offset, void *values,
                const struct message *memory, MPI_Request *request)
{
    struct problem *problem = file->problem;
    int count = memory->count;
    MPI_Datatype type = memory->type;
    *request = MPI_REQUEST_NULL;
    if (file->writing && file->collective)
        MPI_TRY(problem, MPI_File_iwrite_at_all(handle, offset, values, count, type, request));
    else if (file->collective)
        MPI_TRY(problem, MPI_File_iread_at_all(handle, offset, values, count, type, request));
    else if (file->writing && count)
        MPI_TRY(problem, MPI_File_iwrite_at(handle, offset, values, count, type, request));
    else if (count)
        MPI_TRY(problem, MPI_File_iread_at(handle, offset, values, count, type, request));
    return 0;
}
