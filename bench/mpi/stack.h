/* The libraries that this executable runs with. */
#ifndef BENCH_MPI_STACK_H
#define BENCH_MPI_STACK_H

#include "kernels/base/text.h"

/* Adds "library=version" for each. */
void stack_versions(struct strings *versions);

/* Open MPI's installed components, as "io_ompio". Asked once, of a child process, because asking
 * loads them all. Empty if Open MPI would not say. */
const struct strings *stack_components(void);
/* That child's work. */
int stack_print_components(void);
/* The installed name of one of our values ("romio" may be "romio341"), or NULL. */
const char *stack_component(const char *framework, const char *name);
/* Our value for an installed name. */
const char *stack_plain_name(const char *component);
/* Adds a framework's components, as our values. */
void stack_list(const char *framework, struct strings *names);
/* Whether a component works only with a network of its own kind. */
bool stack_needs_hardware(const char *framework, const char *name);
/* `io` is ompio or romio. */
bool stack_has_lustre_driver(const char *io);

#endif
