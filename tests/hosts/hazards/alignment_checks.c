/* Computes with the processor set to fault on any unaligned access, and makes none. */
#include "../host.h"

#ifdef __x86_64__
#include <x86intrin.h>

enum { ALIGNMENT_CHECK = 1 << 18 };

int main(void) {
    for (double end = now() + 1.2; now() < end;) {
        __writeeflags(__readeflags() | ALIGNMENT_CHECK);
        spin(3000000);
        unsigned long flags = __readeflags();
        __writeeflags(flags & ~(unsigned long)ALIGNMENT_CHECK);
        CHECK(flags & ALIGNMENT_CHECK, "the flag was cleared");
    }
    puts("ok");
    return 0;
}
#else
int main(void) {
    fputs("not exercised: this processor has no such setting\n", stderr);
    burn(0.5);
    puts("ok");
    return 0;
}
#endif
