/* Named threads that stay stuck on locks, two of them on each other. */
#include "steps.h"

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t shared_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct {
    char before[104];
    pthread_mutex_t lock;
} cache;
static pthread_mutex_t *heap_lock, inheriting_lock;
static pthread_barrier_t both_hold_one;

static void take_both(pthread_mutex_t *first, pthread_mutex_t *second) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(second);
}

// clang-format off
#define THREADS(X) \
    X(pays, take_both(&accounts_lock, &ledger_lock)) \
    X(audits, take_both(&ledger_lock, &accounts_lock)) \
    X(reads, pthread_rwlock_rdlock(&index_lock)) \
    X(writes, pthread_rwlock_wrlock(&index_lock)) \
    X(after_reader, pthread_rwlock_wrlock(&shared_lock)) \
    X(on_member, pthread_mutex_lock(&cache.lock)) \
    X(on_heap, pthread_mutex_lock(heap_lock)) \
    X(inherits, pthread_mutex_lock(&inheriting_lock))
// clang-format on

#define DEFINE(name, wait)                      \
    KEEP_NAME static void *name(void *unused) { \
        wait;                                   \
        return used(NULL);                      \
    }
THREADS(DEFINE)

int main(void) {
    pthread_mutexattr_t inheriting;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting_lock, &inheriting);
    heap_lock = calloc(1, sizeof(pthread_mutex_t));
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_rwlock_wrlock(&index_lock);
    pthread_rwlock_rdlock(&shared_lock);
    pthread_mutex_lock(&cache.lock);
    pthread_mutex_lock(heap_lock);
    pthread_mutex_lock(&inheriting_lock);
#define START(name, wait) pthread_setname_np(start(name, NULL), #name);
    THREADS(START)
    stand_by();
}
