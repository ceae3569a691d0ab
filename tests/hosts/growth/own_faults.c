/* Has a profile of its own named "faults", as a program could before the built-in one came. */
#include "host.h"
#include "proftop.h"

KEEP_NAME static void note_fault(struct proftop_profile *profile, uintptr_t key) {
    CHECK(proftop_profile_add(profile, key, 0) == PROFTOP_OK, "add failed");
    spin(1);
}

KEEP_NAME static void touch_pages(void) {
    static void *volatile kept;
    kept = memset(malloc(80 << 10), 1, 80 << 10);
    spin(1);
}

int main(void) {
    struct proftop_profile *profile;
    CHECK(proftop_profile_create("faults", &profile) == PROFTOP_OK, "the name was refused");
    for (uintptr_t key = 1; key <= 3; key++)
        note_fault(profile, key);
    for (int step = 0; step < 3000; step++) {
        touch_pages();
        usleep(10000);
    }
    return 0;
}
