/* Reads a file in any of the formats of readers.h, gzipped or not, known by content. */
#pragma once

#include "core/base/error.h"
#include "core/model/model.h"

/* Fills a fresh model; "-" is standard input. What was skipped or cut off becomes a notice. */
bool load_file(struct model *model, const char *path, struct error *error);
