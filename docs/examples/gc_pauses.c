/* Reports the collections of Boehm GC as pauses. Link with -lgc, and run it under proftop. */
#include <gc.h>
#include <proftop.h>
#include <stdio.h>

static void on_collection(GC_EventType event) {
    if (event == GC_EVENT_START)
        proftop_pause_begin();
    else if (event == GC_EVENT_END)
        proftop_pause_end();
}

int main(void) {
    GC_INIT();
    GC_set_on_collection_event(on_collection);
    GC_start_performance_measurement();
    GC_word earlier = GC_get_gc_no();

    void **list = NULL;
    for (long i = 0; i < 10000000; i++) {
        void **node = GC_MALLOC(32);
        *node = i % 500000 ? list : NULL;
        list = node;
    }
    printf("collections %lu\n", (unsigned long)(GC_get_gc_no() - earlier));
    printf("milliseconds %lu\n", GC_get_full_gc_total_time());
}
