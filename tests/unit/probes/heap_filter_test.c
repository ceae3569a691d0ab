#include "tests/unit/unit.h"

#include "probes/record/heap_filter.h"

#include <pthread.h>

enum { PLACES = 130, ALIAS_BYTES = HEAP_FILTER_SIZE * 16 };

static const void *block_at(size_t place, size_t alias) {
    return (const void *)(place * 16 + alias * ALIAS_BYTES);
}

TEST(probes_heap_filter_shows_just_the_places_that_have_marks) {
    unsigned marks[PLACES] = {0};
    uint64_t seed = 1;
    heap_filter_clear();
    for (int step = 0; step < 5000; step++) {
        size_t place = random_below(&seed, PLACES);
        const void *block = block_at(place, random_below(&seed, 4));
        if (random_below(&seed, 5) < 2) {
            assert_true(heap_filter_mark(block));
            marks[place]++;
        } else {
            heap_filter_unmark(block);
            marks[place] -= marks[place] > 0;
        }
        for (size_t each = 0; each < PLACES; each++)
            assert_int_equal(heap_may_track(block_at(each, 7)), marks[each] > 0);
    }
}

TEST(probes_heap_filter_keeps_a_mark_among_more_than_it_can_count) {
    heap_filter_clear();
    for (size_t i = 0; i < 1000; i++)
        assert_true(heap_filter_mark(block_at(5, i)));
    for (size_t i = 1; i < 1000; i++)
        heap_filter_unmark(block_at(5, i));
    assert_true(heap_may_track(block_at(5, 0)));
    heap_filter_clear();
    assert_false(heap_may_track(block_at(5, 0)));
}

static _Atomic unsigned hidden_marks;

static void *mark_and_unmark(void *block) {
    for (int round = 0; round < 200000; round++) {
        bool shows = heap_filter_mark(block);
        for (int look = 0; shows && look < round % 8; look++)
            hidden_marks += !heap_may_track(block);
        heap_filter_unmark(block);
    }
    return NULL;
}

TEST(probes_heap_filter_hides_no_mark_while_threads_share_a_place) {
    pthread_t threads[3];
    heap_filter_clear();
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, mark_and_unmark, (void *)block_at(9, i)),
                         0);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(hidden_marks, 0);
    assert_false(heap_may_track(block_at(9, 0)));
    assert_true(heap_filter_mark(block_at(9, 0)));
}
