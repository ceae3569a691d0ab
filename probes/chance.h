/* Random numbers and the two functions of libm that sampling needs. Safe in a signal handler. */
#pragma once

/* In (0, 1]. */
double chance_uniform(void);
/* With mean 1. */
double chance_exponential(void);
/* 1 - exp(-x), for x >= 0: the chance that x mean gaps hold at least one sample. */
double chance_of_hit(double x);
