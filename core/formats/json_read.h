/* What the readers of JSON profiles share. */
#pragma once

#include "core/formats/readers.h"
#include "core/formats/sample_log.h"

/* A few bytes of JSON can stand for a deep stack, so the size of a file does not bound the work. */
enum { JSON_MAX_STACK_FRAMES = 1 << 28 };

/* Adds a stack's depth to `total`, and fails past the limit. */
bool json_read_count_frames(size_t *total, size_t depth, struct error *error);
/* Multiplies and rounds. Returns false unless the result is a time that a sample log can take. */
bool json_read_scale(double number, double factor, int64_t *result);
