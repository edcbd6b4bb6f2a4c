#include "bench/case/mpi/flavour.h"

#include "kernels/base/memory.h"

#include <mpi.h>
#include <string.h>

static const struct mpi_flavour *const flavours[] = {&open_mpi, &mpich};

#ifdef OPEN_MPI
const struct mpi_flavour *const mpi_flavour = &open_mpi;
#else
const struct mpi_flavour *const mpi_flavour = &mpich;
#endif

bool mpi_is_cray(const char *version)
{
    return strcasestr(version, "Cray MPICH");
}

bool mpi_is_intel(const char *version)
{
    return starts_with(version, "Intel(R) MPI");
}

const struct mpi_flavour *mpi_flavour_of(const char *version)
{
    if (mpi_is_cray(version) || mpi_is_intel(version))
        return &mpich;
    for (size_t i = 0; i < COUNT_OF(flavours); i++)
        if (starts_with(version, flavours[i]->name))
            return flavours[i];
    return mpi_flavour;
}

/* As in --with-file-system=ufs+nfs+lustre. Paths among the options may have "lustre" too. */
bool romio_options_have_lustre(const char *options)
{
    static const char option[] = "--with-file-system=";
    const char *list = NULL;
    for (const char *found = options; (found = strstr(found, option)); found++)
        list = found + strlen(option);
    if (!list)
        return false;
    bool quoted = *list == '\'' || *list == '"';
    list += quoted;
    const char *end = list + strcspn(list, quoted ? "'\"" : " \t\n'\"");
    for (size_t length; list < end; list += length + 1) {
        length = strcspn(list, "+ \t\n'\"");
        if (length == strlen("lustre") && starts_with(list, "lustre"))
            return true;
    }
    return false;
}
