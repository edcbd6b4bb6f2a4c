/* The `warnings` column holds "tag: explanation" entries, joined by "; ". Programs go by the tag.
 * Of several with one tag, the worst is shown: the one whose first figure is the largest.
 */
#ifndef KERNELS_BASE_WARNING_H
#define KERNELS_BASE_WARNING_H

#include "kernels/base/text.h"

#define WARNING_SEPARATOR "; "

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
#define WARN_INDEPENDENT "independent" /* a collective call fell back */
#define WARN_LEAK "leak"               /* a write or read loses a little in each pass */
#define WARN_LEAK_CHECK "leak check"   /* too few iterations to judge */
#define WARN_LOCAL "local"             /* an exchange in which no data leaves its rank */
#define WARN_MIXED "mixed"             /* the rounds did not all measure the same thing */
#define WARN_NOISY "noisy"             /* launches disagree */
#define WARN_OUTPUT "output"           /* not all of a program's could be compared */
#define WARN_OVERSUBSCRIBED "oversubscribed" /* ranks share a core */
#define WARN_PLACEMENT "placement"           /* ranks are not where they were asked to be */
#define WARN_REARRANGED "rearranged"  /* ranks exchanged runs that the library has no call for */
#define WARN_REPEATED "repeated data" /* the ratio is inflated */
#define WARN_SHORT "short"            /* a pass too short to time */
#define WARN_SLOWDOWN "slowdown"      /* iterations take longer and longer */
#define WARN_STONEWALL "stonewall"    /* a pass ended before it */
#define WARN_STRIPING "striping"
#define WARN_SUSPENDED "suspended" /* a time includes a stop of the job */
#define WARN_TCP "tcp"             /* between nodes that have a faster fabric */
#define WARN_UNSTABLE "unstable"   /* failed after other cases, but not alone */
#define WARN_WHOLE_RUN "whole run" /* a setting makes a program slower in all */
#define WARN_WINDOW "window"       /* only part of the sample is used */

/* Takes "tag: text", and keeps the worst of each tag. */
void warnings_add(struct strings *warnings, const char *format, ...) PRINTF_LIKE(2);
/* Adds the entries of a `warnings` cell. */
void warnings_split(const char *cell, struct strings *warnings);
/* 0 for a text that starts with no tag. */
size_t warning_tag_length(const char *warning);
const char *warning_explanation(const char *warning);
/* How bad a warning is among those of its tag, by the first figure in its text. */
double warning_severity(const char *warning);

#endif
