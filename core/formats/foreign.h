/* Names the files that proftop does not read, and says how to convert them. */
#pragma once

#include "core/formats/head.h"

/* Words that follow "it is "; NULL where the file may be folded text. */
const char *foreign_describe(const struct head *head);
