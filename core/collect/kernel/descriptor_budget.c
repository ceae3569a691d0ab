#include "core/collect/kernel/descriptor_budget.h"

#include "core/base/numbers.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Left by perf events, and by the files of /proc, which can be opened for each read instead. */
    LEFT_BY_EVENTS = 512,
    LEFT_BY_FILES = 768,
    /* Each open file costs the kernel a page. */
    MAX_OF_ONE_KIND = 16384,
    MAX_SAMPLER_EVENTS = 2048,
};

static struct descriptor_budget budget;
static size_t all;

void descriptor_budget_begin(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    all = (size_t)getdtablesize();
    /* The last quarter is for perf events, pidfds and connections, which must stay open. */
    budget = (struct descriptor_budget){
        .kept_proc_files = CLAMP(all / 4 * 3, LEFT_BY_FILES, MAX_OF_ONE_KIND) - LEFT_BY_FILES,
        .fault_events = MIN(all / 8, MAX_OF_ONE_KIND),
        .sampler_events = MAX_SAMPLER_EVENTS,
    };
}

const struct descriptor_budget *descriptor_budget(void) {
    return &budget;
}

bool descriptor_budget_allows(int fd) {
    return (size_t)fd + LEFT_BY_EVENTS < all;
}
