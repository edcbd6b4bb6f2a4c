/* What casts doubt on a case's figures. Programs go by the tag. The `warnings` column holds
 * "tag: text" entries, joined by "; ". */
#ifndef KERNELS_BASE_WARNING_H
#define KERNELS_BASE_WARNING_H

#include "kernels/base/text.h"

#include <math.h>

#define WARN_AGGREGATORS "aggregators" /* not as many ranks did I/O as a hint asked for */
#define WARN_CACHED "cached"           /* the page cache held the data */
#define WARN_CHUNK "chunk"             /* the chunk was cut to the array */
#define WARN_COMPONENT "component"     /* a chosen component had no effect */
#define WARN_CONVERTED "converted"     /* the sample had another type */
#define WARN_DRIVER "driver"           /* MPI-IO has none for Lustre */
#define WARN_FAR_MODEL "far model"     /* it is far from the recorded calls that it stands for */
#define WARN_FEW_ROUNDS "few rounds"   /* no interval, or not the precision asked for */
#define WARN_FILTER "filter"           /* some chunks were stored unfiltered */
#define WARN_HOLES "holes"             /* gaps in file_bytes, or in the source */
#define WARN_IDLE "idle ranks"         /* some ranks own nothing of the largest array */
#define WARN_IGNORED "ignored"         /* a hint or MCA variable had no effect */
#define WARN_IN_PLACE "in place"       /* a program's old file would hide a lost write */
#define WARN_INDEPENDENT "independent" /* a collective call fell back */
#define WARN_LEAK "leak"               /* a write or read loses a little in each pass */
#define WARN_LEAK_CHECK "leak check"   /* too few iterations to judge */
#define WARN_LOCAL "local"             /* an exchange in which no data leaves its rank */
#define WARN_MIXED "mixed"             /* the rounds did not all measure the same thing */
#define WARN_NOISY "noisy"             /* launches disagree */
#define WARN_OTHER_FILESYSTEM "other file system" /* a replay's, than the program's */
#define WARN_OTHER_PLACEMENT "other placement"    /* the same for its ranks */
#define WARN_OUTPUT "output"                      /* not all of a program's could be compared */
#define WARN_OVERSUBSCRIBED "oversubscribed"      /* ranks share a core */
#define WARN_PART "part"                          /* only some of a program's calls are replayed */
#define WARN_PAUSES "pauses"                      /* a program's long ones were cut */
#define WARN_PLACEMENT "placement"                /* ranks are not where they were asked to be */
#define WARN_REARRANGED "rearranged"  /* ranks exchanged runs that the library has no call for */
#define WARN_REPEATED "repeated data" /* the ratio is inflated */
#define WARN_SHORT "short"            /* a pass too short to time */
#define WARN_SLOWDOWN "slowdown"      /* iterations take longer and longer */
#define WARN_STALE "stale"            /* unwritten elements hold leftovers */
#define WARN_STONEWALL "stonewall"    /* a pass ended before it */
#define WARN_STRIPING "striping"
#define WARN_SUSPENDED "suspended"      /* a time includes a stop of the job */
#define WARN_TCP "tcp"                  /* between nodes that have a faster fabric */
#define WARN_UNCHECKED "unchecked file" /* the calls do not fix its values */
#define WARN_UNSTABLE "unstable"        /* failed after other cases, but not alone */
#define WARN_WHOLE_RUN "whole run"      /* a setting makes a program slower in all */
#define WARN_WINDOW "window"            /* only part of the sample is used */
#define WARN_UNSTORED "unstored"        /* part of the sample was never written */

struct warning {
    char tag[32];
    char *text;
    double figure; /* larger for a worse one of this tag */
};

/* The figure of one that holds without qualification. */
#define NO_FIGURE INFINITY

/* The worst of each tag. Starts zeroed. */
struct warnings {
    struct warning *items;
    size_t count;
};

void warnings_add(struct warnings *warnings, const char *tag, double figure, const char *format,
                  ...) PRINTF_LIKE(4);
void warnings_extend(struct warnings *warnings, const struct warnings *more);
/* NULL if there is none. */
const struct warning *warnings_find(const struct warnings *warnings, const char *tag);
void warnings_free(struct warnings *warnings);

/* As a `warnings` cell, which the caller frees. */
char *warnings_to_cell(const struct warnings *warnings);
/* Adds those of a stored cell, but for the tag `dropped`, which may be NULL. */
void warnings_from_cell(struct warnings *warnings, const char *cell, const char *dropped);

#endif
