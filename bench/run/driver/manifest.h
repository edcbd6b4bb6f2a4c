/* run.yaml: what was asked for, and what it ran on. */
#ifndef BENCH_RUN_DRIVER_MANIFEST_H
#define BENCH_RUN_DRIVER_MANIFEST_H

#include "bench/case/config/config.h"
#include "bench/case/protocol/event.h"
#include "bench/run/launch/allocation.h"
#include "kernels/base/map.h"

enum { MANIFEST_FORMAT = 1 };

/* Takes over `config`. */
struct node *manifest_new(const char *run_id, const struct strings *call, struct node *config,
                          const struct allocation *allocation);
/* Refuses a newer format, and a run that used other library versions than this executable does. */
int manifest_read_to_resume(const char *path, struct node **manifest, struct problem *problem);
/* Fails if a variable that tunes the stack is not as the run inherited it. */
int manifest_check_environment(const struct node *manifest, const struct allocation *allocation,
                               struct problem *problem);

/* `places` indexes the hosts of this manifest. It starts zeroed, and the caller frees it. */
void manifest_add_host(struct node *manifest, struct map *places, const char *placement,
                       const struct event *host);
void manifest_add_target(struct node *manifest, const char *path, const struct event *target);
void manifest_add_variables(struct node *manifest, const struct strings *added);
/* The first host's fast fabrics, or NULL. */
const char *manifest_fabrics(const struct node *manifest);
/* Whether a stored id is sound, as it decides what is removed from the targets. May be NULL. */
bool manifest_is_id(const char *id);

#endif
