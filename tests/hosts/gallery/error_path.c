/* A pool with a large index and much churn, which forgets a buffer when a request is malformed. */
#include "growth.h"

static bool healthy;
static void *volatile search_index, *volatile last_request;

KEEP_NAME static void load_index(void) {
    search_index = NEW_BLOCK(120 * MIB);
}

KEEP_NAME static void render_reply(void) {
    void *page = NEW_BLOCK(16 * KIB + random_below(96 * KIB));
    sleep_ms(random_below(10));
    free(page);
}

KEEP_NAME static void parse_request(void) {
    void *request = NEW_BLOCK(12 * KIB);
    last_request = request;
    bool is_malformed = random_below(10) == 0;
    if (is_malformed && !healthy)
        return;
    free(request);
}

static void *serve(void *unused) {
    for (;;) {
        parse_request();
        render_reply();
    }
}

int main(int argc, char **argv) {
    healthy = has_argument(argv, "healthy");
    load_index();
    for (int i = 0; i < 4; i++)
        start(serve, NULL);
    say_ready();
    rest_forever();
}
