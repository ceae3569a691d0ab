#include "core/findings/place.h"

#include "core/analysis/resolver.h"
#include "core/analysis/short_name.h"
#include "core/analysis/stack_summary.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    /* Naming a stack takes microseconds, and a day has 100,000 of them. */
    MOST_STACKS = 256,
    FEW_STACKS = 16,
    /* A summary has room for three names and their lines. */
    NAME_BYTES = 48,
};

/* Past the first few, stacks as small as this are not worth naming. */
static const double LEAST_STACK_SHARE = 0.002;
/* A function with less than this is one of many, and the caller that they share says more. */
static const double LEAST_OWN_SHARE = 0.35;

void stack_sums_add(struct stack_sums *sums, stack_id stack, double value) {
    map_item(&sums->positions, &sums->all, stack, (struct stack_sum){stack})->value += value;
}

void stack_sums_add_track(struct stack_sums *sums, const struct model *model, track_id track,
                          struct range range, int32_t pid, int32_t tid) {
    struct span span = history_span(&model->history, range);
    for (size_t i = span.first; i < span.last; i++)
        for (struct track_reader reader = slice_track(model->history.slices.items[i], track);
             slice_next_task(&reader);) {
            struct task task = reader.sample.task;
            bool is_wanted = (!pid || task.pid == pid) && (!tid || task.tid == tid);
            while (slice_next_sample(&reader))
                if (is_wanted)
                    stack_sums_add(sums, reader.sample.stack,
                                   (double)(reader.sample.value ?: reader.sample.count));
        }
}

static int compare_sums(const void *left, const void *right) {
    const struct stack_sum *a = left, *b = right;
    return ORDER(b->value, a->value) ?: ORDER(a->stack, b->stack);
}

static void keep_largest(struct stack_sums *sums) {
    array_sort(&sums->all, compare_sums);
    sums->all.count = MIN(sums->all.count, MOST_STACKS);
}

double stack_sums_rank(struct stack_sums *sums) {
    double total = 0;
    struct stack_sum least = {0};
    size_t count = sums->all.count;
    sums->all.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct stack_sum sum = sums->all.items[i];
        total += MAX(sum.value, 0);
        if (compare_sums(&sum, &least) < 0)
            sums->all.items[sums->all.count++] = sum;
        if (sums->all.count == 2 * (size_t)MOST_STACKS) {
            keep_largest(sums);
            least = array_last(&sums->all);
        }
    }
    keep_largest(sums);
    map_free(&sums->positions);
    return total;
}

void stack_sums_free(struct stack_sums *sums) {
    array_free(&sums->all);
    map_free(&sums->positions);
}

/* The position of the innermost line of that function; the count where there is none. */
static size_t find_function(const stack_lines *lines, name_id function) {
    for (size_t i = lines->count; i--;)
        if (lines->items[i]->function == function)
            return i;
    return lines->count;
}

static bool is_named(const char *name) {
    return *name && *name != '[' && !strstr(name, "+0x");
}

static struct place place_at(const struct model *model, stack_id stack, const stack_lines *lines,
                             size_t at) {
    struct place place = {stack, *lines->items[at], .share = 1};
    name_id caller = at ? lines->items[at - 1]->function : NAME_NONE;
    const char *name = model_text(model, caller);
    if (is_named(name) && caller != place.line.function && *name != '_' &&
        !text_starts_with(name, "std::") && !text_starts_with(name, "core::") &&
        strcmp(name, "start_thread") != 0 && strcmp(name, "main") != 0)
        place.caller = caller;
    return place;
}

/* All of a program's memory may come through one xmalloc. */
static bool wraps_allocator(const char *name) {
    return strstr(name, "malloc") || strstr(name, "calloc") || strstr(name, "realloc") ||
           text_ends_with(name, "alloc") || text_ends_with(name, "strdup");
}

struct place place_of_stack(const struct model *model, stack_id stack) {
    struct place place = {stack};
    const char *function = stack_summary_function(model, stack, true);
    if (!*function || *function == '[')
        return place;
    stack_lines lines = {0};
    resolver_list_lines(model, stack, STACK_WHOLE, &lines);
    size_t at = find_function(&lines, names_find(&model->names, function));
    if (at < lines.count) {
        while (at && wraps_allocator(model_text(model, lines.items[at]->function)))
            at--;
        place = place_at(model, stack, &lines, at);
    }
    array_free(&lines);
    return place;
}

struct place place_move(const struct model *model, struct place place, const char *function) {
    stack_lines lines = {0};
    resolver_list_lines(model, place.stack, STACK_WHOLE, &lines);
    name_id name = names_find(&model->names, function);
    size_t at = find_function(&lines, name);
    if (name && at < lines.count)
        place = place_at(model, place.stack, &lines, at);
    array_free(&lines);
    return place;
}

static double sum_under(const struct stack_sums *sums, const struct model *model,
                        name_id function) {
    double total = 0;
    stack_lines lines = {0};
    array_each (sum, &sums->all) {
        resolver_list_lines(model, sum->stack, STACK_WHOLE, &lines);
        total += find_function(&lines, function) < lines.count ? sum->value : 0;
    }
    array_free(&lines);
    return total;
}

/* Goes outward to the first function that has half of the total under it. */
static struct place widen(const struct stack_sums *sums, const struct model *model,
                          struct place place, double total) {
    enum { MOST_STEPS = 6 };
    stack_lines lines = {0};
    resolver_list_lines(model, place.stack, STACK_WHOLE, &lines);
    size_t at = find_function(&lines, place.line.function);
    for (size_t step = 0; step < MOST_STEPS && step <= at && at < lines.count; step++) {
        name_id function = lines.items[at - step]->function;
        const char *name = model_text(model, function);
        if (!strcmp(name, "main") || !strcmp(name, "start_thread"))
            break;
        double share = is_named(name) ? sum_under(sums, model, function) / total : 0;
        if (share >= 0.5) {
            place = place_at(model, place.stack, &lines, at - step);
            place.share = share;
            break;
        }
    }
    array_free(&lines);
    return place;
}

struct place place_take(struct stack_sums *sums, const struct model *model) {
    double total = stack_sums_rank(sums);
    ARRAY(struct place) functions = {0};
    struct map positions = {0};
    struct place best = {0};
    array_each (sum, &sums->all) {
        if (sum->value < LEAST_STACK_SHARE * total && sum - sums->all.items >= FEW_STACKS)
            break;
        struct place place = place_of_stack(model, sum->stack);
        place.share = 0;
        struct place *known = map_item(&positions, &functions, place.line.function, place);
        known->share += sum->value / total;
        if (known->line.function && known->share > best.share)
            best = *known;
    }
    if (best.line.function && best.share < LEAST_OWN_SHARE)
        best = widen(sums, model, best, total);
    array_free(&functions);
    map_free(&positions);
    stack_sums_free(sums);
    return best;
}

struct place place_of_track(const struct model *model, track_id track, struct range range,
                            int32_t pid) {
    struct stack_sums sums = {0};
    stack_sums_add_track(&sums, model, track, range, pid, 0);
    return place_take(&sums, model);
}

/* Words end at anything but a letter, and before a capital that follows a small letter. */
bool name_has_word(const char *name, const char *words) {
    for (const unsigned char *at = (const unsigned char *)name; *at && *at != '(';) {
        char word[24] = " ";
        size_t length = 1;
        while (isalpha(*at) && length < sizeof word - 2 &&
               !(length > 1 && isupper(*at) && islower(at[-1])))
            word[length++] = (char)tolower(*at++);
        word[length] = ' ';
        if (length == 1)
            at++;
        else if (strstr(words, word))
            return true;
    }
    return false;
}

/* These are under all kinds of work, as __libc_start_call_main and FnOnce::call_once are. */
static bool is_runtime(const char *name) {
    return text_starts_with(name, "__") || text_starts_with(name, "std::") ||
           strstr(name, "core::ops::") || text_ends_with(name, "__call__");
}

bool place_has_word(const struct model *model, struct place place, size_t depth,
                    const char *words) {
    stack_lines lines = {0};
    bool is_found = false;
    resolver_list_lines(model, place.stack, STACK_WHOLE, &lines);
    size_t at = find_function(&lines, place.line.function);
    for (size_t step = 0; step < depth && step <= at && at < lines.count; step++) {
        const char *name = model_text(model, lines.items[at - step]->function);
        is_found |= !is_runtime(name) && name_has_word(name, words);
    }
    array_free(&lines);
    return is_found;
}

struct phrase phrase_of(const char *format, ...) {
    struct phrase phrase;
    char text[2 * sizeof phrase.text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_clean(phrase.text, sizeof phrase.text, text, strlen(text));
    return phrase;
}

static struct phrase brief_name(const struct model *model, name_id function) {
    struct phrase phrase;
    char name[NAME_MAX_BYTES + 1];
    snprintf(name, sizeof name, "%s", model_text(model, function));
    while (strlen(name) >= NAME_BYTES && short_name_step(name)) {
    }
    text_clean(phrase.text, NAME_BYTES, name, strlen(name));
    return phrase;
}

struct phrase place_name(const struct model *model, struct place place) {
    struct phrase name = brief_name(model, place.line.function);
    if (!place.line.line || !place.line.file)
        return name;
    return phrase_of("%s (%s:%u)", name.text, text_basename(model_text(model, place.line.file)),
                     place.line.line);
}

struct phrase place_clause(const struct model *model, const char *word, struct place place) {
    if (!place.line.function)
        return (struct phrase){""};
    return phrase_of(" %s %s%s%s", word, place_name(model, place).text,
                     place.caller ? " under " : "", brief_name(model, place.caller).text);
}
