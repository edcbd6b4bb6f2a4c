#include "bench/mpi/verbosity.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Odd levels tell our streams from those that the user turned on. */
#define SELECTION_LEVEL 11
#define TRANSPORT_LEVEL 61
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

enum { STREAMS = 64 };

static int (*get_level)(int stream);
static void (*set_level)(int stream, int level);

void verbosity_request(void)
{
    *(void **)&get_level = dlsym(RTLD_DEFAULT, "opal_output_get_verbosity");
    *(void **)&set_level = dlsym(RTLD_DEFAULT, "opal_output_set_verbosity");
    if (!get_level || !set_level)
        return;
    setenv("OMPI_MCA_io_base_verbose", TEXT(SELECTION_LEVEL), 0);
    setenv("OMPI_MCA_fcoll_base_verbose", TEXT(SELECTION_LEVEL), 0);
    setenv("OMPI_MCA_pml_base_verbose", TEXT(SELECTION_LEVEL), 0);
    setenv("OMPI_MCA_btl_base_verbose", TEXT(TRANSPORT_LEVEL), 0);
}

void verbosity_switch(bool on)
{
    /* The I/O streams come into being at the first open, so each call looks at all of them. */
    static bool selection[STREAMS];
    for (int stream = 0; get_level && set_level && stream < STREAMS; stream++) {
        int level = get_level(stream);
        selection[stream] |= level == SELECTION_LEVEL;
        if (selection[stream] || level == TRANSPORT_LEVEL)
            set_level(stream, on && selection[stream] ? SELECTION_LEVEL : 0);
    }
}
