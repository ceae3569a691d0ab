#include "tests/unit/unit.h"

#include "core/collect/sink/regions.h"

enum { PAGES = 128, PAGE = 4096, STACKS = 5, STEPS = 20000 };

struct page {
    stack_id stack; /* 0 where nothing is mapped. */
    bool is_reserved;
};

/* Does one random thing to both the regions and a plain table of pages. */
static void change(struct regions *regions, struct page *pages, struct batch *batch,
                   uint64_t *seed) {
    enum { MAP, UNMAP, PROTECT } action = random_below(seed, 3);
    size_t first = random_below(seed, PAGES), length = random_below(seed, 24);
    size_t limit = MIN(first + length, PAGES);
    struct page page = {1 + (stack_id)random_below(seed, STACKS - 1), random_below(seed, 3) == 0};
    const struct region *found = regions_find(regions, first * PAGE);
    assert_int_equal(found ? found->stack : 0, pages[first].stack);
    for (size_t i = first; i < limit; i++) {
        pages[i] = action == MAP     ? page
                   : action == UNMAP ? (struct page){0}
                                     : (struct page){pages[i].stack, page.is_reserved};
    }
    struct region region = {first * PAGE, limit * PAGE, .stack = page.stack, page.is_reserved};
    if (action == MAP)
        assert_true(regions_map(regions, region, batch));
    else if (action == UNMAP)
        regions_unmap(regions, region.start, region.limit, batch);
    else
        regions_protect(regions, region.start, region.limit, page.is_reserved, batch);
}

TEST(regions_agree_with_a_table_of_pages) {
    struct regions regions = {0};
    struct batch batch = {0};
    struct page pages[PAGES] = {0};
    int64_t told[STACKS] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        change(&regions, pages, &batch, &seed);
        array_each (sample, &batch.samples)
            told[sample->stack] += sample->value;
        batch_clear(&batch);
        int64_t mapped[STACKS] = {0}, total = 0;
        for (const struct page *page = pages; page < pages + PAGES; page++)
            if (page->stack && !page->is_reserved) {
                mapped[page->stack] += PAGE;
                total += PAGE;
            }
        assert_memory_equal(told, mapped, sizeof told);
        assert_int_equal(regions.total, total);
    }
    regions_unmap(&regions, 0, UINT64_MAX, &batch);
    assert_int_equal(regions.count, 0);
    assert_null(regions.tree);
    batch_free(&batch);
}

TEST(regions_that_the_kernel_does_not_list_are_dropped) {
    struct regions regions = {0};
    struct batch batch = {0};
    regions_map(&regions, (struct region){0x1000, 0x9000}, &batch);
    regions_keep_listed(&regions, "", &batch);
    assert_int_equal(regions.total, 0x8000);
    regions_keep_listed(&regions,
                        "2000-4000 rw-p 00000000 00:00 0\n"
                        "4000-5000 r--p 00000000 00:00 0\n"
                        "8000-f000 rw-p 00000000 00:00 0  [stack]\n",
                        &batch);
    assert_int_equal(regions.total, 0x4000);
    assert_null(regions_find(&regions, 0x5000));
    regions_unmap(&regions, 0, UINT64_MAX, &batch);
    batch_free(&batch);
}
