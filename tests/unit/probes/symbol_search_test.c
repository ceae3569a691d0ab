#include "tests/unit/unit.h"

#include "probes/libc/hook_table.h"
#include "probes/libc/symbol_search.h"

#define NAME_OF(name, ...) #name,

TEST(probes_symbol_search_finds_what_dlsym_does) {
    static const char *const names[] = {EAGER_FUNCTIONS(NAME_OF) LAZY_FUNCTIONS(NAME_OF)};
    /* Before glibc 2.34 the test program is not linked with all of its parts. */
    if (__GLIBC_PREREQ(2, 34))
        assert_true(symbol_search_is_possible());
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        void *found = symbol_search_next(names[i]);
        /* Before glibc 2.36, dlsym gives the oldest of several versions. */
        if (__GLIBC_PREREQ(2, 36))
            assert_ptr_equal(found, dlsym(RTLD_NEXT, names[i]));
        else if (found)
            assert_non_null(dlsym(RTLD_NEXT, names[i]));
    }
    assert_ptr_equal(symbol_search_next("getppid"), dlsym(RTLD_NEXT, "getppid"));
    assert_null(symbol_search_next("proftop_no_such_function"));
}
