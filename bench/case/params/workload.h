/* The workloads and decomposition maps that this process knows. A case refers to one by a short
 * name, so that its values stay the same when a run goes on from the copies in its folder. */
#ifndef BENCH_CASE_PARAMS_WORKLOAD_H
#define BENCH_CASE_PARAMS_WORKLOAD_H

#include "bench/case/params/params.h"

/* Values are canonical and interned, and NULL where the file gives none. */
struct workload_array {
    const char *name;
    const char *values[PARAM_COUNT]; /* of PARAM_ARRAY parameters, those at the file's top too */
    int line;
};

struct workload {
    const char *name;
    const char *origin;              /* the file */
    const char *values[PARAM_COUNT]; /* of the other parameters */
    struct workload_array *arrays;
    size_t count;
};

/* Takes over `arrays`, and returns the workload's name. That gets a number if another has it. */
const char *workload_add(const struct workload *workload);
/* NULL for a name that is NULL or unknown. The result lives as long as the process. */
const struct workload *workload_find(const char *name);
/* Whether the file names the parameter anywhere. `workload` may be NULL. */
bool workload_gives(const struct workload *workload, enum param_id id);
/* The value that the workload's cases have unless they are given one: "" if its arrays differ. */
const char *workload_default(const struct workload *workload, enum param_id id);

struct named_map {
    const char *name, *path; /* interned; the path is absolute */
};

/* Returns the file's short name, which is its own unless another file has that. */
const char *map_file_add(const char *path);
/* Adds a file under the name that another process gave it. */
void map_file_put(struct named_map file);
/* NULL when no file has that name. */
const char *map_file_path(const char *name);
/* For a value "map:NAME[:PART]", returns "PATH[:PART]". Otherwise NULL. */
const char *map_file_reference(enum param_id id, const char *value);
/* Adds the names of the map files in these values, which may be NULL, and in their workload. */
void map_files_of(const char *const values[PARAM_COUNT], struct strings *names);

#endif
