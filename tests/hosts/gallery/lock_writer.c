/* Readers wait while a writer sleeps between retries with the lock held. The twin lets go first. */
#include "gallery/serving.h"

static pthread_rwlock_t routes_lock = PTHREAD_RWLOCK_INITIALIZER;

KEEP_NAME static void back_off(void) {
    SLEEP(300);
    STAY();
}

KEEP_NAME static void reload_routes(bool sick) {
    pthread_rwlock_wrlock(&routes_lock);
    if (sick)
        back_off();
    pthread_rwlock_unlock(&routes_lock);
    if (!sick)
        back_off();
    STAY();
}

KEEP_NAME static void find_route(void) {
    pthread_rwlock_rdlock(&routes_lock);
    COMPUTE(0.05);
    pthread_rwlock_unlock(&routes_lock);
    STAY();
}

static void *router(void *unused) {
    for (;;) {
        find_route();
        SLEEP(8);
    }
    return NULL;
}

int main(int argc, char **argv) {
    for (int i = 0; i < 4; i++)
        start_named("router", router, 0);
    for (;;) {
        SLEEP(150);
        reload_routes(is_sick(argv));
    }
}
