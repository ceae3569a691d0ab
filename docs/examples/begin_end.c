/* Profiles one phase of a program into load.folded. */
#include <proftop.h>
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static void load(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        continue;
}

int main(void) {
    proftop_start(NULL);
    proftop_begin_file("cpu", "load.folded");
    load();
    enum proftop_status status = proftop_end();
    printf("load.folded: %s\n", proftop_strerror(status));
    return status != PROFTOP_OK;
}
