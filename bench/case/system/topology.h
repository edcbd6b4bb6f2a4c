/* This node's hardware, through hwloc. */
#ifndef BENCH_CASE_SYSTEM_TOPOLOGY_H
#define BENCH_CASE_SYSTEM_TOPOLOGY_H

#include "kernels/base/text.h"

#include <stdint.h>
#include <sys/types.h>

/* Plain bytes, so that it can be sent. */
struct host {
    char name[72], cpu[96], kernel[72];
    char fabrics[128]; /* active InfiniBand, Omni-Path and Slingshot devices */
    int sockets, numa_nodes, cores, threads;
    int usable_cores; /* within this process's affinity */
    int64_t memory_bytes;
    char bindings[4096];                               /* "rank:CPUs rank:CPUs" */
    bool spans_cores, spans_sockets, spans_numa_nodes; /* some rank may run on more than one */
    bool cores_shared;                                 /* the ranks cannot each have a core */
};

struct bound_rank {
    int rank;
    pid_t pid;
};

/* `ranks` are the processes on this node whose bindings to record; there may be none. */
int host_describe(const struct bound_rank *ranks, int count, struct host *host,
                  struct problem *problem);
void host_fabrics(struct text *names);
/* Lifts the binding that a launcher gave this process, which children would inherit. */
void host_unbind(void);

#endif
