#include "core/collect/memory/findings.h"

#include "core/base/numbers.h"

struct memory_levels findings_levels_of(const struct task_status *status) {
    return (struct memory_levels){{
        [PAGES_ANONYMOUS] = status->rss_anonymous,
        [PAGES_FILE] = status->rss_file,
        [PAGES_SHARED] = MAX(status->rss - status->rss_anonymous - status->rss_file, 0),
        [PAGES_HUGETLB] = status->hugetlb,
        [PAGES_SWAPPED] = status->swap,
    }};
}

int64_t findings_duplicates(const struct memory_findings *findings,
                            const struct memory_levels *levels, enum page_kind kind) {
    /* New anonymous pages are the process's own. Others are as likely to be duplicates as the old.
     */
    int64_t bytes = kind == PAGES_ANONYMOUS ? MIN(levels->pages[kind], findings->anonymous)
                                            : levels->pages[kind];
    return rounded((double)bytes * findings->duplicates[kind]);
}

static int64_t take(int64_t *left, int64_t wanted) {
    int64_t taken = CLAMP(wanted, 0, *left);
    *left -= taken;
    return taken;
}

void findings_split(const struct memory_findings *findings, const struct memory_levels *levels,
                    const int64_t duplicates[PAGE_KIND_COUNT],
                    int64_t series[SERIES_BUILTIN_COUNT]) {
    int64_t own[PAGE_KIND_COUNT];
    for (enum page_kind kind = 0; kind < PAGE_KIND_COUNT; kind++)
        own[kind] = levels->pages[kind] - duplicates[kind];
    series[SERIES_DUPLICATE_ANONYMOUS] = duplicates[PAGES_ANONYMOUS];
    series[SERIES_DUPLICATE_FILE] = duplicates[PAGES_FILE];
    series[SERIES_DUPLICATE_SHARED] = duplicates[PAGES_SHARED];
    series[SERIES_HUGETLB] = own[PAGES_HUGETLB];
    series[SERIES_SWAP] = own[PAGES_SWAPPED];
    series[SERIES_RSS_HUGE] = MIN(findings->huge, own[PAGES_ANONYMOUS] + own[PAGES_SHARED]);
    series[SERIES_RSS_PROBES] = MIN(findings->ring, own[PAGES_SHARED]);
    series[SERIES_ENDED_STACKS] = findings->ended_stacks;
    series[SERIES_UNSURVEYED] = !findings->is_surveyed;

    /* What was kept shrinks as the heap grows into it, or as it is given back. It grows only when
     * a survey has seen it. */
    int64_t spent =
        (levels->heap - findings->heap) - (levels->pages[PAGES_ANONYMOUS] - findings->anonymous);
    int64_t *left = &own[PAGES_ANONYMOUS];
    series[SERIES_RSS_STATIC] = take(left, findings->uses[USE_STATIC]);
    series[SERIES_RSS_STACKS] = take(left, findings->uses[USE_STACK]);
    series[SERIES_RSS_MAPPED] = take(left, MIN(findings->uses[USE_MAPPED], levels->mapped));
    series[SERIES_RSS_RETAINED] = take(left, findings->retained - MAX(spent, 0));
    series[SERIES_RSS_ARENAS] = take(left, findings->unsplit);
    series[SERIES_RSS_HEAP] = take(left, levels->heap);
}
