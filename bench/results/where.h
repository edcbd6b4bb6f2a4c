/* --where KEY=VALUE */
#ifndef BENCH_RESULTS_WHERE_H
#define BENCH_RESULTS_WHERE_H

#include "bench/results/result_list.h"

#define WHERE_OPTION                                                                             \
    {                                                                                            \
        "where", "KEY=VALUE", "use only these cases: ranks=4, api=hdf5,netcdf; may be repeated", \
            true                                                                                 \
    }

/* A case must have one of the accepted values of each parameter that has any. Starts zeroed. */
struct where {
    struct strings accepted[PARAM_COUNT];
    bool keeps_inapplicable; /* fcoll=vulcan then keeps ROMIO's cases, which have no fcoll */
};

int where_parse(const struct strings *words, struct where *where, struct problem *problem);
/* Fails, with the values that the run has, when no case is left. */
int where_select(const struct where *where, const struct results *results,
                 struct result_list *selection, struct problem *problem);
void where_free(struct where *where);

/* A value as typed on the command line, in its one spelling; "" for an empty one. Interned. */
int typed_value(enum param_id id, const char *text, const char **value, struct problem *problem);

#endif
