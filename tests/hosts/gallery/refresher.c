/* A refresher asks a slow peer with a lock held that requests need. The twin has the same slow
 * peer, and locks only to store the answer. */
#include "gallery/serving.h"

static pthread_rwlock_t flags_lock = PTHREAD_RWLOCK_INITIALIZER;

KEEP_NAME static void fetch_flags(int peer) {
    CHECK(PUT(peer) && GET(peer), "the peer left");
}

KEEP_NAME static void check_flag(void) {
    pthread_rwlock_rdlock(&flags_lock);
    pthread_rwlock_unlock(&flags_lock);
    STAY();
}

static void *handler(void *unused) {
    for (;;) {
        check_flag();
        COMPUTE(0.1);
        SLEEP(10);
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (has_argument(argv, "outside"))
        be_peer(listen_as("flags"), 300);
    for (int i = 0; i < 4; i++)
        start_named("handler", handler, 0);
    for (int peer = connect_with("flags");; SLEEP(50)) {
        if (!is_sick(argv))
            fetch_flags(peer);
        pthread_rwlock_wrlock(&flags_lock);
        if (is_sick(argv))
            fetch_flags(peer);
        pthread_rwlock_unlock(&flags_lock);
    }
}
