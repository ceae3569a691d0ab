/* Loads its routes anew every two seconds, and forgets the old ones: a leak in steps. */
#include "growth.h"

enum { ROUTES = 3000 };

KEEP_NAME static void **load_routes(void) {
    void **routes = NEW_BLOCK(ROUTES * sizeof *routes);
    for (int i = 0; i < ROUTES; i++)
        routes[i] = NEW_BLOCK(2 * KIB);
    return routes;
}

static void free_routes(void **routes) {
    for (int i = 0; i < ROUTES; i++)
        free(routes[i]);
    free(routes);
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    void **routes = load_routes();
    say_ready();
    for (;;) {
        sleep_ms(2000);
        void **old = routes;
        routes = load_routes();
        if (healthy)
            free_routes(old);
    }
}
