/* Random numbers and the two functions of libm that sampling needs. Safe in a signal handler. */
#pragma once

/* In (0, 1]. */
double random_uniform(void);
/* With mean 1. */
double random_exponential(void);
/* 1 - exp(-x), for x >= 0: the probability that x mean sampling intervals hold a sample. */
double sampling_probability(double x);
