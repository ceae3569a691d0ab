/* The GIL, and the names that the module `threading` keeps. */
#pragma once

#include "core/collect/interpreter/threading.h"

/* Addresses that take a search to find. Each is 0 until then. */
struct python_registry {
    uint64_t module_dict, active;
    uint64_t name_key;                     /* The interned str "_name". */
    uint64_t modules_keys, modules_passed; /* How far the search of sys.modules has come. */
};

extern const struct interpreter_threading python_threading;
