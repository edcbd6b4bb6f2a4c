#include "bench/case/mpi/transport.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* At this level UCX speaks only while it starts and meets a new kind of peer. */
void ucx_request_transports(void)
{
    if (getenv("UCX_LOG_LEVEL"))
        return;
    setenv("UCX_LOG_LEVEL", "info", 0);
    /* Where MPI is linked to UCX, it has read its variables already. */
    int (*set_option)(const char *name, const char *value);
    *(void **)&set_option = dlsym(RTLD_DEFAULT, "ucs_global_opts_set_value");
    if (set_option)
        set_option("LOG_LEVEL", "info");
}

bool ucx_read_transports(struct components_seen *seen, const char *line)
{
    const char *message = strstr(line, " UCX  "), *found;
    char name[64];
    if (!message)
        return false;
    /* "inter-node cfg#1 tag(rc_verbs/mlx5_0:1 tcp/eth0)": the first lane takes every message, and
     * the others only help with large ones. */
    if ((found = strstr(message, " tag(")) && sscanf(found, " tag(%63[a-z0-9_]", name) == 1) {
        bool shared_memory = starts_with_any(name, LIST("posix", "sysv", "xpmem", "cma", "knem"));
        strings_add_once(&seen->ucx_transports, shared_memory ? "sm" : name);
        return false;
    }
    if ((found = strstr(message, "transport")) && strstr(found, " not available") &&
        (found = strchr(found, '\'')) && sscanf(found, "'%63[^']", name) == 1)
        seen->ucx_lacks = intern(name);
    return starts_with_any(message, LIST(" UCX  INFO ", " UCX  DIAG "));
}

enum reach { OWN_RANK, OWN_NODE, OTHER_NODES };

static enum reach reach(const char *transport)
{
    return equal(transport, "self")                               ? OWN_RANK
           : equal(transport, "sm") || equal(transport, "smcuda") ? OWN_NODE
                                                                  : OTHER_NODES;
}

/* Joins those that reach as far as `wanted`, or else those that come nearest. NULL for none. */
static const char *join_reaching(const struct strings *transports, int wanted)
{
    struct strings found = {0};
    for (; wanted >= OWN_RANK && !found.count; wanted--)
        for (size_t i = 0; i < transports->count; i++)
            if ((int)reach(transports->items[i]) >= wanted)
                strings_add(&found, transports->items[i]);
    strings_sort(&found);
    char *names = strings_join(&found, "+");
    const char *joined = found.count ? intern(names) : NULL;
    free(names);
    strings_free(&found);
    return joined;
}

const char *btls_used(const struct components_seen *seen)
{
    return join_reaching(&seen->transports, OWN_NODE);
}

const char *transport_used(const struct components_seen *seen)
{
    /* UCX also starts for other purposes than the pml. */
    if (seen->pml && equal(seen->pml, "ucx"))
        return join_reaching(&seen->ucx_transports, OTHER_NODES);
    return seen->pml && equal(seen->pml, "ob1") ? join_reaching(&seen->transports, OTHER_NODES)
                                                : NULL;
}

const char *transport_fault(const char *output)
{
    /* The first that fits. `with` must be in the output too. Open MPI wraps its sentences, while
     * UCX has the particulars in the rest of the line. */
    static const struct {
        const char *symptom, *with, *cure;
        bool wrapped;
    } faults[] = {
        {"no usable transports", "", "set UCX_TLS and UCX_NET_DEVICES to what `ucx_info -d` lists",
         false},
        {"UD endpoint", "unhandled timeout error",
         "the ranks cannot reach each other over verbs; on RoCE, set UCX_IB_GID_INDEX to the GID "
         "of the network between the nodes",
         false},
        {"Please set max locked memory", "", "run `ulimit -l unlimited` on every node", false},
        {"no active messages transport", "",
         "add a transport that reaches every rank to UCX_TLS, such as ud or tcp", false},
        {"PML ucx cannot be selected", "",
         "without a fast device, set OMPI_MCA_pml_ucx_tls=any and OMPI_MCA_pml_ucx_devices=any",
         false},
        {"No OpenFabrics connection schemes", "unable to reach each other",
         "openib cannot use this port; RoCE needs OMPI_MCA_btl_openib_cpc_include=rdmacm and an "
         "Open MPI built with that, or else pml ucx",
         true},
        {"At least one pair of MPI processes are unable to reach each other", "",
         "give btl a transport that reaches every rank, such as sm+tcp", true},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const char *line = strstr(output, faults[i].symptom);
        if (line && strstr(output, faults[i].with))
            return intern_format(
                "%.*s: %s",
                (int)(faults[i].wrapped ? strlen(faults[i].symptom) : strcspn(line, "\n")), line,
                faults[i].cure);
    }
    return NULL;
}
