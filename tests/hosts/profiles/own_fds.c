/* Has custom profiles with the names of later built-in ones, made in both of the usual ways. */
#include "steps.h"

#include <fcntl.h>
#include <proftop.h>

#define EXPECT_OK(call) CHECK((call) == PROFTOP_OK, #call)

KEEP_NAME static void open_one(void) {
    CHECK(open("/dev/null", O_RDONLY) >= 0, "open: %m");
}

KEEP_NAME static void add_keys(struct proftop_profile *profile, uintptr_t count) {
    for (uintptr_t key = 0; key < count; key++)
        EXPECT_OK(proftop_profile_add(profile, key, 0));
}

int main(void) {
    struct proftop_profile *fds = proftop_lookup("fds"), *faults;
    open_one();
    EXPECT_OK(proftop_write_file(fds, "built-in.folded"));
    CHECK(proftop_profile_count(fds) == 4, "three standard descriptors and ours");
    step_done("start");

    if (!fds)
        EXPECT_OK(proftop_profile_create("fds", &fds));
    EXPECT_OK(proftop_profile_create("faults", &faults));
    add_keys(fds, 8);
    add_keys(faults, 5);
    EXPECT_OK(proftop_profile_remove(fds, 0));
    CHECK(proftop_profile_count(fds) == 7 && proftop_lookup("faults") == faults, "not its own");
    CHECK(proftop_profile_create("faults", &faults) == PROFTOP_EXISTS, "made twice");
    EXPECT_OK(proftop_write_file(fds, "own.folded"));
    EXPECT_OK(proftop_write_file(proftop_lookup("proftop.fds"), "spare.folded"));
    step_done("create");
    return 0;
}
