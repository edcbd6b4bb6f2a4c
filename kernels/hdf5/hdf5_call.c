#include "kernels/hdf5/hdf5_call.h"

#include "kernels/base/text.h"

#include <stdio.h>
#include <string.h>

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *cause)
{
    if (depth < 2 && error->desc) {
        text_separate(cause, ", so ");
        text_add(cause, error->desc);
    }
    return 0;
}

static struct text first_error;

static herr_t remember_error(hid_t stack, void *unused)
{
    (void)unused;
    return first_error.length ? 0 : H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, &first_error);
}

int hdf5_remember_errors(struct problem *problem)
{
    H5_TRY(problem, H5Eset_auto2(H5E_DEFAULT, remember_error, NULL));
    return 0;
}

const char *hdf5_first_error(void)
{
    return text_string(&first_error);
}

void hdf5_forget_error(void)
{
    text_clear(&first_error);
}

void hdf5_describe(struct problem *problem, const char *call)
{
    struct text cause = {0};
    if (H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause) < 0 ||
        H5Eprint2(H5E_DEFAULT, stderr) < 0 || !cause.length)
        text_add(&cause, " (HDF5 gave no cause)");
    const char *name = strstr(call, "H5");
    name = name ? name : call;
    problem_set(problem, STATUS_ERROR, "%.*s: %s", (int)strcspn(name, "("), name,
                text_string(&cause));
    text_free(&cause);
}

int hdf5_serial_access(hid_t access, struct problem *problem)
{
    /* Lustre is often mounted without locks, and readers need none. */
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 12, 0))
    H5_TRY(problem, H5Pset_file_locking(access, false, true));
#endif
    H5_TRY(problem, H5Pset_fapl_sec2(access));
    return 0;
}
