#include "kernels/model/mpi_check.h"

#include <string.h>

void mpi_describe(struct problem *problem, int code, const char *call)
{
    char text[MPI_MAX_ERROR_STRING];
    int length, name_length = (int)strcspn(call, "(");
    if (MPI_Error_string(code, text, &length) == MPI_SUCCESS)
        problem_set(problem, STATUS_ERROR, "%.*s: %s", name_length, call, text);
    else
        problem_set(problem, STATUS_ERROR, "%.*s: error code %d", name_length, call, code);
}
