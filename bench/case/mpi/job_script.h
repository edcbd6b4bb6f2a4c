/* A case's settings as lines for a job script. They follow from the case and its run.yaml alone,
 * so they are right for the machine of the run, wherever the folder is read. */
#ifndef BENCH_CASE_MPI_JOB_SCRIPT_H
#define BENCH_CASE_MPI_JOB_SCRIPT_H

#include "bench/case/params/params.h"
#include "bench/case/yaml/document.h"

/* Adds lines for a POSIX shell: `export OMPI_MCA_io=romio321`, the variables that the run added for
 * those components, hints and striping. What a script cannot set of these becomes a comment.
 * A value of "" leaves its parameter out. `io_used` and `manifest` may be NULL. `hints_file` holds
 * ROMIO's hints; if it is NULL, the lines write such a file themselves. */
void job_script_lines(const char *const *values, const char *io_used, const struct node *manifest,
                      const char *hints_file, struct strings *lines);
/* If the values set any striping, makes that the whole layout that the files had: it is what was
 * measured, and has the pool. What was not read back is NULL. */
void job_script_complete_striping(const char **values, const char *layout_used,
                                  const char *count_used, const char *size_used);
/* Adds the variables that the run needed whatever its components, as on shared cores. */
void job_script_machine_lines(const struct node *manifest, struct strings *lines);
/* Adds the contents of `hints_file`, which stay empty unless the case has hints for ROMIO.
 * Those that this machine gives every program follow them. */
void job_script_hints_file(const char *const *values, const char *io_used, struct text *contents);

/* Whether a job script can turn one case into the other, with no change to the program. `io_used`
 * is that of `after`. */
bool job_script_can_change(const char *const *before, const char *const *after,
                           const char *io_used);

#endif
