/* A hazard is a small, legal use of a library that some stack or setting is known to get wrong. */
#ifndef KERNELS_HAZARD_HAZARDS_H
#define KERNELS_HAZARD_HAZARDS_H

#include <stdbool.h>

/* In the order in which a check runs them. A crash costs least at the start of a launch, and an
 * error at its end. So stacked-view follows ROMIO's crash: on a used heap it often hangs instead of
 * writing wrong data, which takes half of the check's time. */
enum hazard_id {
    HAZARD_NONBLOCKING_CYCLIC,
    HAZARD_STACKED_VIEW,
    HAZARD_PADDED_STRUCT,
    HAZARD_HOLES,
    HAZARD_APPEND,
    HAZARD_COLON,
    HAZARD_SMALL_WRITES,
    HAZARD_CARTESIAN,
    HAZARD_LOCKS,
    HAZARD_COORDINATES,
    HAZARD_COUNT
};

/* A set of hazards is an unsigned with these bits. */
#define HAZARD_BIT(id) (1U << (id))
#define ALL_HAZARDS (HAZARD_BIT(HAZARD_COUNT) - 1)

struct hazard_attempt;

struct hazard {
    const char *programs; /* follows "programs that" */
    const char *suspect;  /* the MPI-IO that has failed it with default settings, or NULL */
    bool races;           /* fails only in some tries */
    int (*write)(struct hazard_attempt *attempt); /* NULL if this build lacks its library */
    int (*check)(struct hazard_attempt *attempt);
};

extern const struct hazard hazards[HAZARD_COUNT];
/* The values of the parameter. Ends with NULL. */
extern const char *const hazard_names[HAZARD_COUNT + 1];

unsigned racing_hazards(void);

#endif
