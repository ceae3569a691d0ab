#include "core/formats/perf_line.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/formats/sample_log.h"

#include <ctype.h>

enum {
    /* With the space before them. */
    ADDRESS_WIDTH = 17,
    PERIOD_WIDTH = 11,
    /* All but the trace and the frame, even if the command has many spaces. */
    MAX_WORDS = 24,
};

#define INLINED " (inlined)"

struct word {
    const char *start, *end;
    size_t width; /* With the white space before it. */
};

struct words {
    struct word items[MAX_WORDS + 1]; /* With the word that ended the search. */
    size_t count;
};

static bool is_space(char c) {
    return c == ' ' || c == '\t';
}

static struct word next_word(const char *at) {
    struct word word = {at};
    while (is_space(*word.start))
        word.start++;
    for (word.end = word.start; *word.end && !is_space(*word.end);)
        word.end++;
    word.width = (size_t)(word.end - at);
    return word;
}

static struct perf_text text_between(const char *start, const char *end) {
    while (start < end && is_space(*start))
        start++;
    while (end > start && is_space(end[-1]))
        end--;
    return (struct perf_text){start, (size_t)(end - start)};
}

static bool text_is(struct perf_text text, const char *literal) {
    return text.size == strlen(literal) && memcmp(text.start, literal, text.size) == 0;
}

static bool consists_of(const char *at, const char *end, const char *characters) {
    return at < end && strspn(at, characters) >= (size_t)(end - at);
}

static bool parse_decimal(const char *at, const char *end, int64_t *number) {
    *number = 0;
    if (at >= end || end - at > 18)
        return false;
    for (; at < end && isdigit((unsigned char)*at); at++)
        *number = *number * 10 + (*at - '0');
    return at == end;
}

static bool parse_address(struct word word, uint64_t *address) {
    const char *at = word.start;
    *address = 0;
    for (; at < word.end && (isdigit((unsigned char)*at) || (*at >= 'a' && *at <= 'f')); at++)
        *address = *address << 4 | (uint64_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
    return at == word.end && at > word.start && at - word.start <= 16;
}

static bool is_padded_address(struct word word) {
    return word.width >= ADDRESS_WIDTH && parse_address(word, &(uint64_t){0});
}

static bool is_number(struct word word) {
    return parse_decimal(word.start, word.end, &(int64_t){0});
}

static bool ends_in_colon(struct word word) {
    return word.end - word.start > 1 && word.end[-1] == ':';
}

static bool parse_time(struct word word, int64_t *time) {
    const char *point =
        ends_in_colon(word) ? memchr(word.start, '.', (size_t)(word.end - word.start)) : NULL;
    int64_t seconds, fraction;
    if (!point || word.end - point > 11 || !parse_decimal(word.start, point, &seconds) ||
        !parse_decimal(point + 1, word.end - 1, &fraction) ||
        seconds >= SAMPLE_LOG_MAX_TIME / SECOND)
        return false;
    for (ptrdiff_t digits = word.end - point - 2; digits < 9; digits++)
        fraction *= 10;
    *time = seconds * SECOND + fraction;
    return true;
}

/* perf prints -1 for an id or a CPU that it does not know. */
static bool parse_id(const char *at, const char *end, int32_t unknown, int32_t *id) {
    int64_t number;
    bool is_negative = at < end && *at == '-';
    if (!parse_decimal(at + is_negative, end, &number) || number > INT32_MAX)
        return false;
    *id = is_negative ? unknown : (int32_t)number;
    return true;
}

static bool parse_cpu(struct word word, int32_t *cpu) {
    return word.end - word.start > 4 && *word.start == '[' && word.end[-1] == ']' &&
           parse_id(word.start + 1, word.end - 1, -1, cpu);
}

static bool parse_pid_and_tid(struct word word, int32_t *pid, int32_t *tid) {
    const char *slash = memchr(word.start, '/', (size_t)(word.end - word.start));
    int32_t first;
    if (!slash || !parse_id(word.start, slash, 0, &first) || !parse_id(slash + 1, word.end, 0, tid))
        return false;
    *pid = first;
    return true;
}

static bool is_ids_or_cpu(struct word word) {
    return parse_cpu(word, &(int32_t){0}) || parse_pid_and_tid(word, &(int32_t){0}, &(int32_t){0});
}

/* The start of "+0x1f" where that ends a word, or NULL. */
static const char *find_offset(const char *at, const char **after) {
    for (; (at = strchr(at, '+')); at++) {
        if (at[1] != '0' || at[2] != 'x')
            continue;
        for (*after = at + 3; isxdigit((unsigned char)**after);)
            ++*after;
        if (!**after || is_space(**after))
            return at;
    }
    return NULL;
}

/* The parenthesis that opens the text's last word, which may hold others: "(/a (deleted))". */
static const char *find_file(struct perf_text text) {
    int depth = 0;
    if (!text.size || text.start[text.size - 1] != ')')
        return NULL;
    for (size_t i = text.size; i--;) {
        depth += (text.start[i] == ')') - (text.start[i] == '(');
        if (depth == 0)
            return i == 0 || is_space(text.start[i - 1]) ? text.start + i : NULL;
    }
    return NULL;
}

static void parse_after_address(const char *at, struct perf_frame *frame) {
    const char *after_offset = at, *offset = find_offset(at, &after_offset);
    struct perf_text rest = text_between(offset ? after_offset : at, at + strlen(at));
    const char *file = find_file(rest), *end = rest.start + rest.size;
    frame->symbol = text_between(at, offset ?: file ?: end);
    frame->file = file ? text_between(file + 1, end - 1) : (struct perf_text){at, 0};
    frame->has_symbol_field = frame->symbol.size;
    frame->has_file_field = file;
    frame->is_inlined = text_is(frame->file, "inlined");
    if (text_is(frame->symbol, "[unknown]"))
        frame->symbol.size = 0;
    if (frame->is_inlined || text_is(frame->file, "[unknown]"))
        frame->file.size = 0;
}

bool perf_frame_parse(const char *line, struct perf_frame *frame) {
    struct word address = next_word(line);
    if (!is_space(*line) || !parse_address(address, &frame->address))
        return false;
    parse_after_address(address.end, frame);
    return true;
}

bool perf_line_is_exact_frame(const char *line) {
    return *line == '\t' && is_padded_address(next_word(line));
}

bool perf_source_parse(const char *line, struct perf_source *source) {
    if (line[0] != ' ' || line[1] != ' ' || is_space(line[2]))
        return false;
    struct perf_text text = text_between(line, line + strlen(line));
    size_t mark = strlen(INLINED);
    *source = (struct perf_source){
        {text.start, 0},
        .is_inlined = text.size > mark && !memcmp(text.start + text.size - mark, INLINED, mark)};
    text.size -= source->is_inlined ? mark : 0;
    const char *colon = memrchr(text.start, ':', text.size), *end = text.start + text.size;
    int64_t number;
    if (!colon || !parse_decimal(colon + 1, end, &number))
        /* Without debug information it is "FILE[ADDRESS]" or "SYMBOL+OFFSET". */
        return text.size && (end[-1] == ']' || next_word(line).end == end);
    source->line = (uint32_t)MIN(number, UINT32_MAX);
    source->file.size = number ? (size_t)(colon - text.start) : 0;
    return true;
}

struct perf_text perf_event_base(struct perf_text event) {
    const char *colon = event.size ? memrchr(event.start, ':', event.size) : NULL;
    if (colon && consists_of(colon + 1, event.start + event.size, "ukhpPGHSDIWebR"))
        event.size = (size_t)(colon - event.start);
    return event;
}

bool perf_event_is_tracepoint(struct perf_text event) {
    return event.size && memchr(event.start, ':', perf_event_base(event).size);
}

/* The frame is the last padded address: a data address (-F +addr) comes before it. A branch has its
 * target after an arrow. */
static void parse_own_frame(const char *rest, struct perf_header *header) {
    struct word first = next_word(rest), found = {0};
    for (struct word word = first; word.start < word.end; word = next_word(word.end)) {
        if (found.start && text_is(text_between(word.start, word.end), "=>"))
            break;
        if (is_padded_address(word))
            found = word;
    }
    if (!found.start && *next_word(first.end).start && !perf_event_is_tracepoint(header->event))
        found = first;
    header->has_frame = found.start && parse_address(found, &header->frame.address);
    if (header->has_frame)
        parse_after_address(found.end, &header->frame);
}

/* Reads the first `count` words from the right, since only the command may have spaces. */
static void parse_task(const struct word *words, size_t count, bool expects_id,
                       struct perf_header *header) {
    /* -F +tod adds a date and a time of day. */
    if (count > 2 && words[count - 2].end - words[count - 2].start == 10 &&
        words[count - 2].start[4] == '-' &&
        consists_of(words[count - 1].start, words[count - 1].end, "0123456789:."))
        count -= 2;
    if (count > 1 && consists_of(words[count - 1].start, words[count - 1].end, "KUHGgMESp") &&
        (is_ids_or_cpu(words[count - 2]) || is_number(words[count - 2])))
        count--;
    if (count && parse_cpu(words[count - 1], &header->cpu))
        count--;
    if (count && expects_id) {
        struct word last = words[count - 1];
        header->has_id = parse_pid_and_tid(last, &header->pid, &header->tid) ||
                         parse_id(last.start, last.end, 0, &header->tid);
        count -= header->has_id;
    }
    header->comm = text_between(words[0].start, count ? words[count - 1].end : words[0].start);
}

static void take_event(struct word word, struct perf_header *header) {
    header->event = text_between(word.start, word.end - 1);
}

/* Returns the rest of the line. */
static const char *parse_after_time(const char *at, struct perf_header *header) {
    struct word word = next_word(at);
    if (is_number(word) && (!is_padded_address(word) || ends_in_colon(next_word(word.end)))) {
        header->has_period = parse_decimal(word.start, word.end, &header->period);
        word = next_word(at = word.end);
    }
    if (!ends_in_colon(word))
        return at;
    take_event(word, header);
    return word.end;
}

/* A command may end a word in a colon too, as in "sshd: ann", so the event must follow a number or
 * be the last word before the frame. Returns the number of words before the period. */
static size_t parse_without_time(const struct words *words, const char **rest,
                                 struct perf_header *header) {
    const struct word *items = words->items;
    size_t count = 0;
    for (; count < words->count && !is_padded_address(items[count]); count++) {
        bool is_last = count + 1 == words->count || is_padded_address(items[count + 1]);
        bool follows_number =
            count && (is_number(items[count - 1]) || is_ids_or_cpu(items[count - 1]));
        if (ends_in_colon(items[count]) && (is_last || follows_number)) {
            take_event(items[count], header);
            break;
        }
    }
    if (header->event.size || count)
        *rest = items[header->event.size ? count : count - 1].end;
    if (count && is_number(items[count - 1]) &&
        (items[count - 1].width + (count == 1) >= PERIOD_WIDTH ||
         (count > 1 && is_ids_or_cpu(items[count - 2])))) {
        count--;
        header->has_period = parse_decimal(items[count].start, items[count].end, &header->period);
    }
    return count;
}

void perf_header_parse(const char *line, bool expects_id, struct perf_header *header) {
    *header = (struct perf_header){.event.start = line, .cpu = -1};
    struct words words;
    words.count = 0;
    for (const char *at = line;; at = words.items[words.count++].end) {
        struct word word = words.items[words.count] = next_word(at);
        header->has_time = parse_time(word, &header->time);
        if (header->has_time || word.start == word.end || words.count == MAX_WORDS)
            break;
    }
    const char *rest = line;
    size_t count = words.count;
    if (header->has_time)
        rest = parse_after_time(words.items[count].end, header);
    else
        count = parse_without_time(&words, &rest, header);
    parse_task(words.items, count, expects_id, header);
    parse_own_frame(rest, header);
}
