#include "kernels/replay/hints.h"

#include "kernels/base/warning.h"

#include <stdlib.h>
#include <string.h>

bool hint_is_harmless(const char *key, const char *value)
{
    static const char *const tuning[] = {"cb_",
                                         "romio_cb_",
                                         "romio_ds_",
                                         "romio_no_indep_rw",
                                         "romio_lustre_",
                                         "romio_min_",
                                         "ind_rd_",
                                         "ind_wr_",
                                         "striping_",
                                         "stripe_",
                                         "direct_",
                                         "cray_",
                                         "collective_buffering",
                                         "access_style",
                                         "romio_synchroniz",
                                         "romio_visibility_",
                                         NULL};
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-,:*";
    /* The program's hosts are not the replay's. */
    if (equal(key, "cb_config_list") && *value != '*')
        return false;
    return starts_with_any(key, tuning) && strlen(key) < MPI_MAX_INFO_KEY && *value &&
           strlen(value) < MPI_MAX_INFO_VAL && !key[strspn(key, plain)] &&
           !value[strspn(value, plain)];
}

static int add_hint(struct kernel_context *context, char *line, bool gives_way, MPI_Info *hints)
{
    char own[MPI_MAX_INFO_VAL + 1];
    const char *key = strsep(&line, "=");
    int in_case = false;
    if (!line || !hint_is_harmless(key, line))
        return 0;
    if (context->hints != MPI_INFO_NULL)
        MPI_TRY(&context->problem,
                MPI_Info_get(context->hints, key, MPI_MAX_INFO_VAL, own, &in_case));
    if (in_case && gives_way)
        return 0;
    if (in_case && !equal(own, line))
        context_warn(context, WARN_IGNORED,
                     "hint %s has no effect, because the program itself sets it to %s", key, line);
    if (*hints == MPI_INFO_NULL)
        MPI_TRY(&context->problem, MPI_Info_create(hints));
    return MPI_CHECK(&context->problem, MPI_Info_set(*hints, key, line));
}

static int add_hints(struct kernel_context *context, const char *recorded, bool gives_way,
                     MPI_Info *hints)
{
    struct strings lines = {0};
    int result = 0;
    if (recorded)
        strings_split(&lines, recorded, '\n');
    for (size_t i = 0; result == 0 && i < lines.count; i++)
        result = add_hint(context, lines.items[i], gives_way, hints);
    strings_free(&lines);
    return result;
}

int hints_for_open(struct kernel_context *context, const char *recorded, MPI_Info *hints)
{
    *hints = MPI_INFO_NULL;
    if (context->hints != MPI_INFO_NULL)
        MPI_TRY(&context->problem, MPI_Info_dup(context->hints, hints));
    return add_hints(context, recorded, false, hints);
}

int hints_for_change(struct kernel_context *context, const char *recorded, bool by_library,
                     MPI_Info *hints)
{
    *hints = MPI_INFO_NULL;
    return add_hints(context, recorded, by_library, hints);
}
