#include "bench/cli/internal.h"

#include "bench/case/metrics/metrics.h"
#include "bench/case/mpi/stack.h"
#include "bench/case/params/params.h"
#include "bench/case/system/install.h"
#include "bench/cli/command.h"
#include "bench/run/driver/cleanup.h"
#include "bench/run/launch/parent.h"
#include "bench/run/worker/worker.h"
#include "bench/tools/try/fingerprints.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* with NAME=VALUE... PART. The loader and the libraries' constructors have already read their
 * variables, so unless all are MPI's own, the part starts as a new program. */
static int run_with_variables(int count, char **words)
{
    bool restart = false;
    for (; count > 0 && strchr(*words, '='); count--, words++) {
        putenv(*words);
        restart |= !starts_with(*words, mpi_flavour->prefix);
    }
    if (!restart)
        return internal_main(count, words);
    struct strings argv = {0};
    strings_add(&argv, install_executable());
    strings_add(&argv, "internal");
    strings_extend(&argv, &(struct strings){words, (size_t)count});
    execv(argv.items[0], argv.items);
    perror("bench: cannot restart with the case's environment");
    strings_free(&argv);
    return EXIT_FAILED;
}

int internal_main(int count, char **words)
{
    const char *part = count > 0 ? words[0] : "";
    if (equal(part, "with"))
        return run_with_variables(count - 1, words + 1);
    if (equal(part, "worker") && count == 3)
        return worker_main(words[1], (int)strtol(words[2], NULL, 10));
    if (equal(part, "cleanup"))
        return cleanup_main(count - 1, words + 1);
    if (equal(part, "fingerprints") && count == 2)
        return fingerprints_main(words[1]);
    if (equal(part, "components"))
        return stack_print_components();
    if (equal(part, "parameters"))
        return params_print_page(stdout) ? EXIT_FAILED : EXIT_OK;
    if (equal(part, "metrics"))
        return metrics_print_page(stdout) ? EXIT_FAILED : EXIT_OK;
    if (equal(part, "hosts"))
        return parent_mpirun_print_hosts();
    fputs("bench: `internal` is for bench's own use\n", stderr);
    return EXIT_USAGE;
}
