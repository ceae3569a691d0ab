/* Waits for locks and semaphores on the heap, each wait in a function of its own. */
#include "steps.h"

#include <semaphore.h>
#include <stdint.h>

struct queue {
    long items[5];
    pthread_mutex_t lock;
};

/* The comments in assembly keep the compiler from merging functions that are alike. */
#define MAKER(name)                                  \
    KEEP_NAME static struct queue *name(void) {      \
        struct queue *queue = malloc(sizeof *queue); \
        pthread_mutex_init(&queue->lock, NULL);      \
        __asm__ volatile("# " #name);                \
        return used(queue);                          \
    }
MAKER(queue_new)
MAKER(session_new)
MAKER(invoice_new)
MAKER(connection_new)

#define TAKER(name)                                           \
    KEEP_NAME static void *name(void *queue) {                \
        pthread_mutex_lock(&((struct queue *)queue)->lock);   \
        pthread_mutex_unlock(&((struct queue *)queue)->lock); \
        __asm__ volatile("# " #name);                         \
        return used(NULL);                                    \
    }
TAKER(takes_first)
TAKER(takes_second)
TAKER(takes_session)
TAKER(takes_invoice)
TAKER(takes_zeroed)
TAKER(takes_connection)

/* glibc's lock word is 2 once a thread waits. */
KEEP_NAME static void hold_against(struct queue *queue, void *(*taker)(void *)) {
    pthread_mutex_lock(&queue->lock);
    pthread_t thread = start(taker, queue);
    while (__atomic_load_n(&queue->lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(200);
    usleep(1000);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(thread, NULL);
}

KEEP_NAME static sem_t *permits_new(void) {
    sem_t *permits = malloc(sizeof *permits);
    sem_init(permits, 0, 0);
    return used(permits);
}

KEEP_NAME static void takes_permit(sem_t *permits) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += 100000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    CHECK(sem_timedwait(permits, &deadline) != 0, "nobody posts");
}

int main(void) {
    struct queue *first = queue_new(), *second = queue_new();
    hold_against(second, takes_second);
    hold_against(first, takes_first);

    /* Three locks in turn at one address. The second is not destroyed, nor the third initialized.
     */
    struct queue *queue = session_new();
    uintptr_t address = (uintptr_t)queue;
    hold_against(queue, takes_session);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
    CHECK((uintptr_t)(queue = invoice_new()) == address, "the address was not reused");
    hold_against(queue, takes_invoice);
    free(queue);
    CHECK((uintptr_t)(queue = used(malloc(sizeof *queue))) == address, "nor a second time");
    *queue = (struct queue){.lock = PTHREAD_MUTEX_INITIALIZER};
    hold_against(queue, takes_zeroed);

    for (int i = 0; i < 40; i++) {
        queue = connection_new();
        hold_against(queue, takes_connection);
        pthread_mutex_destroy(&queue->lock);
        free(queue);
    }
    takes_permit(permits_new());
}
