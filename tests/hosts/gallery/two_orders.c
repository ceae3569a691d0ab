/* Two threads take two mutexes in opposite orders, and others pile up behind them. */
#include "gallery/serving.h"

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static bool sick;

#define WITH_BOTH(first, second)      \
    do {                              \
        pthread_mutex_lock(first);    \
        SLEEP(sick ? 100 : 0);        \
        pthread_mutex_lock(second);   \
        pthread_mutex_unlock(second); \
        pthread_mutex_unlock(first);  \
        STAY();                       \
    } while (0)

KEEP_NAME static void transfer(void) {
    WITH_BOTH(&accounts_lock, &journal_lock);
}

KEEP_NAME static void audit(void) {
    WITH_BOTH(sick ? &journal_lock : &accounts_lock, sick ? &accounts_lock : &journal_lock);
}

static void *teller(void *unused) {
    for (;;) {
        transfer();
        SLEEP(20);
    }
    return NULL;
}

int main(int argc, char **argv) {
    sick = is_sick(argv);
    for (int i = 0; i < 3; i++)
        start_named("teller", teller, 0);
    for (;;) {
        audit();
        SLEEP(20);
    }
}
