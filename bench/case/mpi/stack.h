/* The libraries that this executable runs with, and the components that its MPI has. */
#ifndef BENCH_CASE_MPI_STACK_H
#define BENCH_CASE_MPI_STACK_H

#include "bench/case/mpi/flavour.h"
#include "bench/case/params/params.h"
#include "bench/case/yaml/document.h"

#define ACCEPTS_TEXT "<text>"
#define ACCEPTS_NUMBER "<number>"

/* Adds "library=version" for each. */
void stack_versions(struct strings *versions);
void stack_print_versions(void);

/* A library that a run used in another version. Its strings are interned. */
struct library_change {
    const char *library, *then, *now;
};

/* The first since the run of this run.yaml, or zeroed. MPI comes first. */
struct library_change stack_first_change(const struct node *manifest);

/* The installed components, as "io_ompio". Asked once, of a child process, because asking loads
 * them all. Empty if the library would not say. */
const struct strings *stack_components(void);
/* The flavour's shortcut, for a launch on this machine with these variables, or NULL. */
const char *stack_shortcut(const struct strings *variables);
/* The MCA variables, from the same child. */
const struct strings *stack_variable_names(void);
/* ACCEPTS_TEXT, ACCEPTS_NUMBER or choices joined by commas. NULL if there is no such variable. */
const char *stack_variable_accepts(const char *name);
/* Whether the file of the installed ROMIO or PnetCDF holds this name, as it must to read the hint.
 * False for all of a library's hints if it is linked statically. */
bool stack_names_hint(const char *name);
/* That child's work. */
int stack_print_components(void);
/* Adds a framework's components, as the parameters' values. */
void stack_list(const char *framework, struct strings *names);
/* A zeroed one if this MPI has no such framework. */
const struct framework *stack_framework(const char *name);
/* Whether a component works only with a network of its own kind. */
bool stack_needs_hardware(const char *framework, const char *name);
/* `io` is ompio or romio. */
bool stack_has_lustre_driver(const char *io, const char *env);
bool stack_lustre_driver_needs_request(void);

/* False for a value that only another MPI could run. */
bool stack_can_have(enum param_id id, const char *value);
/* Adds NAME=value for a case's components, `mca` and `env`. STATUS_SKIPPED for a component that is
 * not installed. */
int stack_case_variables(const struct spec *spec, struct strings *variables,
                         struct problem *problem);

#endif
