/* Hooks on the creation of threads. Each new thread gets a slot before it runs the host's code. */
#include "probes/record/threads.h"
#include "probes/libc/real.h"
#include "probes/ring/capture.h"
#include "probes/signals/sample_handler.h"

static _Atomic uint64_t creation_count;

static void *run_pthread(void *value) {
    struct thread_slot *slot = value;
    void *(*routine)(void *) = slot->routine, *argument = slot->argument;
    threads_begin(slot, (uintptr_t)__builtin_frame_address(0));
    return routine(argument);
}

static int run_c11_thread(void *value) {
    struct thread_slot *slot = value;
    thrd_start_t routine = slot->routine;
    void *argument = slot->argument;
    threads_begin(slot, (uintptr_t)__builtin_frame_address(0));
    return routine(argument);
}

static size_t stack_bytes_of(const pthread_attr_t *attributes) {
    size_t bytes = 0;
    pthread_attr_t defaults;
    if (attributes) {
        pthread_attr_getstacksize(attributes, &bytes);
    } else if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &bytes);
        pthread_attr_destroy(&defaults);
    }
    return bytes;
}

/* Threads get slots while the probes are off too, so that a later start can sample them. */
static struct thread_slot *slot_for_child(void *routine, void *argument,
                                          const pthread_attr_t *attributes) {
    struct thread_slot *slot = threads_reserve_slot();
    if (!slot)
        return NULL;
    threads_ensure_known();
    slot->routine = routine;
    slot->argument = argument;
    slot->stack_bytes = stack_bytes_of(attributes);
    slot->creation_id = ++creation_count;
    if (state_probe_is_on(PROBE_THREADS))
        capture_write(&(struct event){EVENT_THREAD_CREATE, .subject = slot->creation_id}, NULL);
    return slot;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument) {
    struct thread_slot *slot = slot_for_child(routine, argument, attributes);
    if (!slot)
        return REAL(pthread_create)(thread, attributes, routine, argument);
    int result = REAL(pthread_create)(thread, attributes, run_pthread, slot);
    sample_handler_reclaim();
    if (result != 0)
        thread_slot_return(slot);
    return result;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    struct thread_slot *slot = slot_for_child(routine, argument, NULL);
    if (!slot)
        return REAL(thrd_create)(thread, routine, argument);
    int result = REAL(thrd_create)(thread, run_c11_thread, slot);
    sample_handler_reclaim();
    if (result != thrd_success)
        thread_slot_return(slot);
    return result;
}
