#include "bench/cli/loaded_runs.h"

#include "kernels/base/memory.h"

#include <stdlib.h>

int runs_load(const struct arguments *arguments, const struct strings *folders,
              struct loaded_runs *loaded, struct problem *problem)
{
    loaded->count = folders->count;
    loaded->runs = xcalloc(folders->count, sizeof *loaded->runs);
    loaded->cases = xcalloc(folders->count, sizeof *loaded->cases);
    int result = where_parse(option_values(arguments, "where"), &loaded->where, problem);
    for (size_t i = 0; !result && i < folders->count; i++)
        result = results_load(folders->items[i], &loaded->runs[i], problem);
    return result;
}

int runs_select(struct loaded_runs *loaded, struct problem *problem)
{
    for (size_t i = 0; i < loaded->count; i++)
        if (where_select(&loaded->where, &loaded->runs[i], &loaded->cases[i], problem))
            return -1;
    return 0;
}

void runs_free(struct loaded_runs *loaded)
{
    for (size_t i = 0; i < loaded->count; i++) {
        result_list_free(&loaded->cases[i]);
        results_free(&loaded->runs[i]);
    }
    free(loaded->runs);
    free(loaded->cases);
    where_free(&loaded->where);
}
