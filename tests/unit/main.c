#include "tests/unit/unit.h"

#include "core/base/array.h"

#include <fnmatch.h>
#include <stdio.h>

static ARRAY(struct CMUnitTest) tests;

void unit_register(const char *name, CMUnitTestFunction run) {
    array_push(&tests, (struct CMUnitTest){.name = name, .test_func = run});
}

static void keep_matching(char **globs) {
    size_t kept = 0;
    array_each (test, &tests) {
        char **glob = globs;
        while (*glob && fnmatch(*glob, test->name, 0) != 0)
            glob++;
        if (*glob)
            tests.items[kept++] = *test;
    }
    tests.count = kept;
}

/* usage: unit-tests [--list | GLOB...] */
int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        array_each (test, &tests)
            puts(test->name);
        return 0;
    }
    if (argc > 1)
        keep_matching(argv + 1);
    if (tests.count == 0) {
        fputs("no unit test has such a name\n", stderr);
        return 2;
    }
    return _cmocka_run_group_tests("unit", tests.items, tests.count, NULL, NULL) != 0;
}
