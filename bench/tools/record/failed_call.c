#include "bench/tools/record/failed_call.h"

#include "bench/case/table/table.h"
#include "build_config.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <mpi.h>
#include <string.h>
#if HAVE_NETCDF
#include <netcdf.h>
#endif
#if HAVE_PNETCDF
#include <pnetcdf.h>
#endif

/* MPI_Error_string would need MPI_Init. */
static const char *mpi_error_name(int class)
{
#define NAMED(class)  \
    {                 \
        class, #class \
    }
    static const struct {
        int class;
        const char *name;
    } classes[] = {
        NAMED(MPI_ERR_ACCESS),      NAMED(MPI_ERR_AMODE),
        NAMED(MPI_ERR_ARG),         NAMED(MPI_ERR_BAD_FILE),
        NAMED(MPI_ERR_COUNT),       NAMED(MPI_ERR_FILE),
        NAMED(MPI_ERR_FILE_EXISTS), NAMED(MPI_ERR_IO),
        NAMED(MPI_ERR_NO_MEM),      NAMED(MPI_ERR_NO_SPACE),
        NAMED(MPI_ERR_OTHER),       NAMED(MPI_ERR_NO_SUCH_FILE),
        NAMED(MPI_ERR_QUOTA),       NAMED(MPI_ERR_READ_ONLY),
        NAMED(MPI_ERR_TYPE),        NAMED(MPI_ERR_UNSUPPORTED_OPERATION),
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (classes[i].class == class)
            return classes[i].name;
    return intern_format("MPI's error class %d", class);
}

/* HDF5 returns nothing but -1. */
static const char *error_text(const char *function, int code)
{
    if (starts_with(function, "MPI_"))
        return mpi_error_name(code);
#if HAVE_PNETCDF
    if (starts_with(function, "ncmpi_"))
        return intern_format("%d, %s", code, ncmpi_strerror(code));
#endif
#if HAVE_NETCDF
    if (starts_with(function, "nc_"))
        return intern_format("%d, %s", code, nc_strerror(code));
#endif
    return code > 0 ? strerror(code) : NULL;
}

const char *failed_call_describe(const struct call_reader *reader)
{
    const char *function = reader->failure.function, *path = reader->failure.path;
    int code = (int)reader->failure.code;
    struct text words = {0}, printable = {0};
    if (!function)
        return NULL;
    bool failed = reader->failure.outcome == OUTCOME_FAILED;
    const char *cause = !code ? NULL : failed ? error_text(function, code) : strsignal(code);
    if (failed)
        text_add(&words,
                 code ? "got an error from" : "wrote less than it gave, without an error, in");
    else
        text_add(&words, code ? "crashed in" : "never returned from");
    text_printf(&words, " %s", function);
    if (path)
        text_printf(&words, " on %s", path);
    if (cause)
        text_printf(&words, " (%s)", cause);
    text_add_printable(&printable, words.data);
    text_free(&words);
    return intern_text(&printable);
}
