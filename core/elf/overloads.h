/* C++ functions go by their names alone, unless several in a file have the same one. */
#pragma once

#include "core/elf/symbol_table.h"

struct overloads {
    ARRAY(const char *) symbols; /* Sorted so that the overloads of a name are neighbours. */
};

/* False for what is not C++, and for the standard library, whose overloads all do one job. */
bool overloads_are_told_apart(const char *symbol);
void overloads_init(struct overloads *overloads, const struct symbol_table *table);
/* As demangle, but with the parameters where only they tell the function from another. */
void overloads_format(const struct overloads *overloads, const char *symbol, struct buffer *name);
