#include "core/analysis/stack_summary.h"

#include "core/analysis/resolver.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/interpreted.h"

#include <ctype.h>

/* A function that is further out than this says little of what a thread is doing. */
enum { MAX_CANDIDATES = 16 };

/* How much a function's name tells the user, from least to most. */
enum worth { WORTH_NOTHING, WORTH_UNNAMED, WORTH_HELPER, WORTH_LIBRARY, WORTH_OWN };

struct stack_summary {
    struct source_line candidates[MAX_CANDIDATES]; /* Those of most worth, innermost first. */
    size_t count, chosen;
    bool shows_line;
};

/* The word at `text`, in lower case and between spaces. Returns where the next may start. */
static const char *read_word(const char *text, const char *end, char word[16]) {
    size_t length = 0;
    word[length++] = ' ';
    do {
        if (length < 14)
            word[length++] = (char)tolower((unsigned char)*text);
    } while (++text < end && (islower((unsigned char)*text) ||
                              (isupper((unsigned char)*text) && isupper((unsigned char)text[-1]))));
    memcpy(word + length, " ", 2);
    return text;
}

/* The last part of a name, after its class if it has one. */
static const char *without_namespaces(const char *name, const char *end) {
    const char *last = name, *before = name;
    for (const char *at = name; at < end; at++)
        if ((*at == ':' && at[1] != ':') || *at == '.') {
            before = last;
            last = at + 1;
        }
    return isupper((unsigned char)*before) ? before : last;
}

/* A helper's name says only that it waits or makes a thread, which the table says already. */
static bool is_helper(const char *name) {
    static const char acts[] =
        " sleep msleep usleep nsleep nanosleep pause nap delay wait timedwait "
        "park lock rdlock wrlock futex spawn thread pthread xread xwrite ";
    static const char fillers[] =
        " ms us ns sec secs seconds msec usec millis micros milliseconds microseconds for until a "
        "do "
        "x my safe timed timeout impl internal helper slow raw os sys uv pg mutex rw rwlock cond "
        "condvar condition variable sem semaphore start create new make launch run detached named ";
    const char *end = name + strcspn(name, "<(");
    bool has_act = false;
    for (const char *at = without_namespaces(name, end); at < end;) {
        char word[16];
        if (!isalpha((unsigned char)*at)) {
            at++;
            continue;
        }
        at = read_word(at, end, word);
        if (strstr(acts, word))
            has_act = true;
        else if (!strstr(fillers, word))
            return false;
    }
    return has_act;
}

static bool is_installed_library(const struct model *model, frame_id frame) {
    module_id module = model->frames.all.items[frame].module;
    const char *path = model_text(model, model->frames.modules.items[module].path);
    return (text_starts_with(path, "/usr/lib") || text_starts_with(path, "/lib")) &&
           strstr(text_basename(path), ".so");
}

static enum worth worth_of(const struct model *model, frame_id frame,
                           const struct source_line *line) {
    const char *name = model_text(model, line->function), *file = model_text(model, line->file);
    if (!*name || *name == '[')
        return WORTH_NOTHING;
    if (strstr(name, "+0x"))
        return WORTH_UNNAMED;
    if (is_helper(name))
        return WORTH_HELPER;
    return is_installed_library(model, frame) || text_starts_with(name, "runtime.") ||
                   strstr(file, "/.cargo/registry/") || strstr(file, "-packages/")
               ? WORTH_LIBRARY
               : WORTH_OWN;
}

/* Under interpreted code, all that is native is some library's. The language's own library comes
 * last, but still says more than a system call. */
static enum worth worth_among_interpreted(const struct model *model, frame_id frame,
                                          bool is_runtime, enum worth worth) {
    if (!frame_is_interpreted(model, frame))
        return MIN(worth, WORTH_LIBRARY);
    return is_runtime ? WORTH_HELPER : worth;
}

static bool has_interpreted(const struct model *model, const frame_id *frames, size_t depth) {
    while (depth && !frame_is_interpreted(model, frames[depth - 1]))
        depth--;
    return depth;
}

/* Where nothing is worth anything, the leaf is the one candidate. */
static struct stack_summary summarize(const struct model *model, stack_id stack, bool keeps_lines) {
    struct stack_summary summary = {0};
    enum worth best = WORTH_NOTHING;
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = interpreted_stack_frames(model, stack, frames);
    bool is_interpreted = has_interpreted(model, frames, depth);
    while (depth-- && !(best == WORTH_OWN && summary.count == MAX_CANDIDATES)) {
        line_set runtime = frame_runtime_lines(model, frames[depth]);
        for (size_t i = model->frames.all.items[frames[depth]].line_count; i--;) {
            const struct source_line *line = frames_lines(&model->frames, frames[depth]) + i;
            enum worth worth =
                line_set_has(runtime, i) ? WORTH_NOTHING : worth_of(model, frames[depth], line);
            if (is_interpreted)
                worth = worth_among_interpreted(model, frames[depth], runtime, worth);
            if (worth > best) {
                best = worth;
                summary.count = 0;
            }
            if (worth == best && summary.count < (worth ? MAX_CANDIDATES : 1))
                summary.candidates[summary.count++] =
                    (struct source_line){line->function, .line = keeps_lines ? line->line : 0};
        }
    }
    return summary;
}

static name_id leaf_function(const struct model *model, stack_id stack) {
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = interpreted_stack_frames(model, stack, frames);
    if (!depth)
        return NAME_NONE;
    frame_id leaf = frames[depth - 1];
    return frames_lines(&model->frames, leaf)[model->frames.all.items[leaf].line_count - 1]
        .function;
}

const char *stack_summary_function(const struct model *model, stack_id stack, bool skips_system) {
    return model_text(model, skips_system ? summarize(model, stack, false).candidates[0].function
                                          : leaf_function(model, stack));
}

bool stack_summary_matches(const struct model *model, stack_id stack,
                           const struct pattern *pattern) {
    stack_lines lines = {0};
    bool is_found = false;
    resolver_list_lines(model, stack, STACK_WHOLE, &lines);
    array_each (line, &lines)
        is_found = is_found || pattern_matches(pattern, model_text(model, (*line)->function));
    array_free(&lines);
    return is_found;
}

void stack_summaries_add(struct stack_summaries *summaries, const struct model *model,
                         stack_id stack) {
    if (map_get(&summaries->positions, stack))
        return;
    array_push(&summaries->all, summarize(model, stack, summaries->compares_lines));
    map_set(&summaries->positions, stack, summaries->all.count);
}

/* The value of a fork, in place of the one way on that all stacks through it take. */
#define PARTS UINT64_MAX

static void note_way(struct map *forks, uint64_t fork, uint64_t way) {
    uint64_t known = map_get(forks, fork);
    map_set(forks, fork, !known || known == way + 1 ? way + 1 : PARTS);
}

static uint64_t follow(uint64_t fork, uint64_t way) {
    return map_hash((uint64_t[]){fork, way}, 2 * sizeof fork);
}

/* The stacks make a tree that grows outward from their innermost candidates, with a fork before
 * each function and each line. A stack's summary is where it last parts from another. */
void stack_summaries_tell_apart(struct stack_summaries *summaries) {
    struct map forks = {0};
    array_each (summary, &summaries->all)
        for (uint64_t i = 0, fork = 0; i < summary->count; i++) {
            const struct source_line *line = &summary->candidates[i];
            note_way(&forks, fork, line->function);
            note_way(&forks, fork = follow(fork, line->function), line->line);
            fork = follow(fork, line->line);
        }
    array_each (summary, &summaries->all)
        for (uint64_t i = 0, fork = 0; i < summary->count; i++) {
            const struct source_line *line = &summary->candidates[i];
            bool parts_at_function = map_get(&forks, fork) == PARTS;
            bool parts_at_line = map_get(&forks, fork = follow(fork, line->function)) == PARTS;
            if (parts_at_function || parts_at_line) {
                summary->chosen = i;
                summary->shows_line = parts_at_line;
            }
            fork = follow(fork, line->line);
        }
    map_free(&forks);
}

struct source_line stack_summaries_get(struct stack_summaries *summaries, const struct model *model,
                                       stack_id stack) {
    stack_summaries_add(summaries, model, stack);
    const struct stack_summary *summary =
        &summaries->all.items[map_get(&summaries->positions, stack) - 1];
    struct source_line line = summary->candidates[summary->chosen];
    line.line = summary->shows_line ? line.line : 0;
    return line;
}

void stack_summaries_free(struct stack_summaries *summaries) {
    map_free(&summaries->positions);
    array_free(&summaries->all);
}
