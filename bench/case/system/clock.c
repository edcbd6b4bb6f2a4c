#include "bench/case/system/clock.h"

#include <stdio.h>
#include <time.h>

double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void clock_sleep(double seconds)
{
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

struct label clock_utc(void)
{
    struct timespec now;
    struct tm parts;
    struct label label;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length =
        strftime(label.text, sizeof label.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    snprintf(label.text + length, sizeof label.text - length, ".%03dZ",
             (int)(now.tv_nsec / 1000000));
    return label;
}
