/* A rank that yields while it waits still burns its core, and beside other work it loses a whole
 * time slice in each step of a collective call. One that naps does neither. */
#include <sched.h>
#include <time.h>

int sched_yield(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    return 0;
}
