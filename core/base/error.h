/* Errors are values: a function that can fail returns false and fills in a message for the user. */
#pragma once

#include <stdbool.h>

struct error {
    char message[1024];
};

/* Sets the message, made safe for a terminal. The old message may be one of the arguments. */
__attribute__((format(printf, 2, 3))) void error_set(struct error *error, const char *format, ...);

/* For `return fail(error, ...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)
