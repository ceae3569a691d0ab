/* All memory comes through one wrapper and one list. Samples are appended and never flushed; the
 * twin flushes them every second. */
#include "growth.h"

struct node {
    struct node *next;
    char payload[];
};

static struct node *samples, *replies;

KEEP_NAME static void *xmalloc(size_t size) {
    return memset(NEW_BLOCK(size), 0, size);
}

KEEP_NAME static void list_push(struct node **list, size_t size) {
    struct node *node = xmalloc(sizeof *node + size);
    node->next = *list;
    *list = node;
}

static void list_clear(struct node **list) {
    for (struct node *next; *list; *list = next) {
        next = (*list)->next;
        free(*list);
    }
}

KEEP_NAME static void record_sample(void) {
    list_push(&samples, 1500);
}

KEEP_NAME static void queue_replies(void) {
    for (unsigned count = random_below(40); count--;)
        list_push(&replies, 20 * KIB);
}

int main(int argc, char **argv) {
    say_ready();
    for (long tick = 1;; tick++) {
        queue_replies();
        for (int i = 0; i < 10; i++)
            record_sample();
        sleep_ms(10);
        list_clear(&replies);
        if (tick % 100 == 0 && has_argument(argv, "healthy"))
            list_clear(&samples);
    }
}
