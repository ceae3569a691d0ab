/* Starts sampling from inside the program, turns it down, and stops it. */
#include <proftop.h>
#include <stdio.h>

int main(void) {
    struct proftop_options options = {.size = sizeof options, .socket = "app.sock", .hz = 250};
    if (proftop_start(&options) != PROFTOP_OK) {
        fprintf(stderr, "no profiles today: %s\n", proftop_start_error());
        return 0;
    }
    printf("watch with: proftop %s\n", proftop_socket());

    proftop_set_hz(49);
    proftop_set_heap_rate(4 << 20);
    proftop_set_probes(PROFTOP_PROBE_CPU | PROFTOP_PROBE_HEAP);
    puts("press Enter to stop");
    fflush(stdout);
    getchar();
    return proftop_stop() != PROFTOP_OK;
}
