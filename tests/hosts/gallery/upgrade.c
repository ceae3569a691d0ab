/* A thread asks to write under a lock that it holds for reading. The twin lets go first. */
#include "gallery/serving.h"

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

KEEP_NAME static void fill_entry(bool sick) {
    pthread_rwlock_rdlock(&table_lock);
    if (!sick)
        pthread_rwlock_unlock(&table_lock);
    pthread_rwlock_wrlock(&table_lock);
    pthread_rwlock_unlock(&table_lock);
    STAY();
}

int main(int argc, char **argv) {
    for (SLEEP(300);; SLEEP(20))
        fill_entry(is_sick(argv));
}
