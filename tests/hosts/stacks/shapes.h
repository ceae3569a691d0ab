/* Each shape of frame computes and then parks in its own body, so that it is the innermost frame
 * with a frame pointer: the one that must be found without the register. */
#pragma once

#include "../answers/answer.h"

#include <alloca.h>

/* Each shape must outlast a stall of the collector's, as when it opens a library. */
#define SHAPE_SECONDS (0.04 * (3 * SLOWNESS - 2))

extern int arrivals[2];

#define COMPUTE_THEN_PARK()                                 \
    do {                                                    \
        COMPUTE(SHAPE_SECONDS);                             \
        CHECK(write(arrivals[1], "", 1) == 1, "write: %m"); \
        pause();                                            \
    } while (0)

/* After a call, keeps it from becoming a jump; given memory, keeps that on the stack. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

void in_library(void);
void alloca_in_library(size_t bytes);
