/* An MPI-IO file names no variables, so they are told from where the ranks' calls lie. */
#ifndef BENCH_TOOLS_RECORD_RAW_H
#define BENCH_TOOLS_RECORD_RAW_H

#include "bench/tools/record/split.h"

/* Transfers that follow each other in their list, and the bytes of the file that they span. */
struct raw_variable {
    size_t first, count;
    int64_t start, end;
};

/* Every transfer has bytes and a known view. They are put in order, by variable. Returns how many
 * variables there are, in the order of the file. The caller frees them. */
size_t raw_variables(struct trace *trace, struct transfer_list *transfers, int members,
                     struct raw_variable **variables);

/* Where each rank has a section of the file to itself, the ranks' parts of one collective call lie
 * in different variables. Moves those calls from `transfers` to `torn`, in the order of the calls.
 */
void raw_take_torn_calls(struct trace *trace, struct transfer_list *transfers, int members,
                         struct transfer_list *torn);

/* Finds the shape too, from the view's subarray or from the distances between runs. */
int raw_split(struct splitter *splitter, const struct field *field, int members,
              struct split *split);

#endif
