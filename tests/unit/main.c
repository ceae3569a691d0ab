#include "tests/unit/unit.h"

#include "core/base/array.h"

static ARRAY(struct CMUnitTest) tests;

void unit_register(const char *name, CMUnitTestFunction run) {
    array_push(&tests, (struct CMUnitTest){.name = name, .test_func = run});
}

/* An argument narrows the run to the tests that match it, as a glob. */
int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("unit", tests.items, tests.count, NULL, NULL) != 0;
}
