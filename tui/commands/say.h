/* proftop's own words, which go to stderr, and its results, which go to stdout. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/model/model.h"

/* One line, made safe for a terminal. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* A line for a terminal, which the next one replaces. */
__attribute__((format(printf, 1, 2))) void say_progress(const char *format, ...);
void say_progress_done(void);
/* Says the message, and returns the status. */
int say_error(const struct error *error, int status);
/* Says the model's notices from `first` on, under the name of its file unless that is NULL. */
void say_notices(const struct model *model, size_t first, const char *path);
/* Prints and frees the text. Returns the exit status. */
int say_result(struct buffer *text);
