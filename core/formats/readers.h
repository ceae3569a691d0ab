/* The readers behind load_file. Each fills a fresh model from an input that has just been opened,
 * and words its error to follow "cannot read FILE: ". */
#pragma once

#include "core/formats/input.h"
#include "core/model/model.h"

typedef bool reader_function(struct model *model, struct input *input, struct error *error);

reader_function folded_read, pprof_read, recording_read;

/* Picks a reader by a file's first bytes, or returns NULL and says what the file is instead. */
reader_function *reader_for_content(const char *head, size_t size, struct error *error);
