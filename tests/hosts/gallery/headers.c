/* Leaks small strings, slowly. The twin interns them, and has seen them all after six seconds. */
#include "growth.h"

static char *volatile last_header;

KEEP_NAME static void copy_header(void) {
    last_header = strdup("Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)");
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    say_ready();
    for (double began = now();; sleep_ms(10)) {
        for (int i = 0; i < 40; i++) {
            copy_header();
            if (healthy && now() - began > 6)
                free(last_header);
        }
    }
}
