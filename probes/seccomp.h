/* Tells whether the probes can live under a seccomp filter. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* False where the filter might kill or trap any system call that we make after the start. */
bool seccomp_tolerates(const struct sock_fprog *filter);
