/* A server shares its core with three busy strangers. Beside the twin, they give way. */
#include "gallery/serving.h"

KEEP_NAME static void render_page(void) {
    COMPUTE(10);
}

static void *stranger(void *gives_way) {
    struct sched_param none = {0};
    if (gives_way)
        sched_setscheduler(0, SCHED_IDLE, &none);
    for (;;)
        spin(1000);
    return NULL;
}

int main(int argc, char **argv) {
    if (!has_argument(argv, "outside")) {
        use_one_core();
        serve_by_epoll(listen_as("front"), render_page);
    }
    start_clients(2, 50);
    use_one_core();
    for (int i = 0; i < 3; i++)
        start_named("stranger", stranger, !is_sick(argv));
    rest();
}
