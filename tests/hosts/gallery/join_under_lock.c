/* A thread is joined under a mutex that it needs in order to end. The twin unlocks first. */
#include "gallery/serving.h"

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;

KEEP_NAME static void unregister(void) {
    pthread_mutex_lock(&registry_lock);
    pthread_mutex_unlock(&registry_lock);
    STAY();
}

static void *plugin(void *unused) {
    SLEEP(500);
    unregister();
    return NULL;
}

KEEP_NAME static void restart_plugin(bool sick) {
    pthread_mutex_lock(&registry_lock);
    pthread_t thread = start(plugin, NULL);
    if (sick)
        pthread_join(thread, NULL);
    pthread_mutex_unlock(&registry_lock);
    if (!sick)
        pthread_join(thread, NULL);
    STAY();
}

int main(int argc, char **argv) {
    for (;;)
        restart_plugin(is_sick(argv));
}
