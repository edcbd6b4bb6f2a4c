/* One rank of a launch. */
#ifndef BENCH_RUN_WORKER_WORKER_H
#define BENCH_RUN_WORKER_WORKER_H

/* `ranks` is how many the driver asked the launcher for. Returns the exit code. */
int worker_main(const char *run_id, int ranks);

#endif
