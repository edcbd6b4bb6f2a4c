#include "bench/mpi/selection.h"

#include "bench/case/params.h"
#include "kernels/base/map.h"
#include "kernels/base/warning.h"

const char *selection_transports(struct components_seen *seen)
{
    struct text names = {0};
    strings_sort(&seen->transports);
    for (size_t i = 0; i < seen->transports.count; i++) {
        if (equal(seen->transports.items[i], "self") && seen->transports.count > 1)
            continue;
        text_separate(&names, "+");
        text_add(&names, seen->transports.items[i]);
    }
    const char *joined = names.length ? intern(names.data) : NULL;
    text_free(&names);
    return joined;
}

static const char *confirm(const char *const *values, enum param_id id, const char *seen,
                           struct problem *problem)
{
    if (seen && !equal(values[id], "default") && !equal(values[id], seen))
        problem_set(problem, STATUS_ERROR, "%s is %s, but %s selected %s", params[id].name,
                    values[id], mpi_flavour->name, seen);
    return intern(seen ? seen : UNVERIFIED);
}

/* Where the layer above went another way, a choice has no effect. */
static void warn_if_chosen(const char *const *values, enum param_id id, const char *instead,
                           struct strings *warnings)
{
    if (*values[id] && !equal(values[id], "default"))
        strings_printf(warnings, WARN_COMPONENT ": %s %s had no effect, since %s selected %s",
                       params[id].name, values[id], mpi_flavour->name, instead);
}

int selection_check(struct components_seen *seen, const char *const *values,
                    struct components_used *used, struct strings *warnings, struct problem *problem)
{
    const char *transports = selection_transports(seen);
    *used = (struct components_used){.pml = confirm(values, PARAM_PML, seen->pml, problem)};
    if (seen->pml && !equal(seen->pml, "ob1"))
        warn_if_chosen(values, PARAM_BTL, seen->pml, warnings);
    else
        used->btl = intern(transports ? transports : UNVERIFIED);
    if (*values[PARAM_IO]) {
        used->io = confirm(values, PARAM_IO, seen->io, problem);
        if (seen->io && !equal(seen->io, "ompio"))
            warn_if_chosen(values, PARAM_FCOLL, seen->io, warnings);
        else if (*values[PARAM_FCOLL])
            used->fcoll = confirm(values, PARAM_FCOLL, seen->fcoll, problem);
    }
    return problem->status ? -1 : 0;
}
