#include "core/formats/folded_evidence.h"

enum {
    /* A program's own output may be mixed in with its stacks. */
    OTHER_LINES_PER_STACK = 100,
    /* A title and a footer may surround stacks of one frame. More is only borne in a long file. */
    FEW_OTHER_LINES = 4,
    SINGLE_FRAMES_PER_OTHER_LINE = 10,
    FREE_NEAR_MISSES = 10,
};

/* A function's name has no padded columns. At most one of its words is a number, which is neither
 * the first of several nor a time of day. */
static bool is_table_row(const struct folded_line *line) {
    const char *at = line->stack, *end = at + line->size_with_two;
    for (size_t numbers = 0; at < end;) {
        size_t length = strcspn(at, " \t"), gap = strspn(at + length, " \t");
        bool is_last = at + length + gap >= end,
             is_number =
                 strspn(at, DIGITS ".,:/%+-TZ[]") == length && strcspn(at, DIGITS " \t") < length;
        if (!is_last && (gap != 1 || at[length] == '\t'))
            return true;
        if (is_number && (numbers++ || (at == line->stack && !is_last) ||
                          memchr(at, ':', length) != memrchr(at, ':', length)))
            return true;
        at += length + gap;
    }
    return false;
}

/* A name whose count is missing or not valid, as in "a", "a -3" or "a 1e3". */
static bool is_near_miss(const char *text) {
    const char *count = text + strcspn(text, " \t");
    return !count[strspn(count, DIGITS " \t.,eE+-")];
}

void folded_evidence_add(struct folded_evidence *evidence, const struct line *text,
                         enum folded_verdict verdict, const struct folded_line *line) {
    if (verdict == FOLDED_BLANK || (verdict == FOLDED_INVALID && is_near_miss(text->text) &&
                                    evidence->near_misses++ < FREE_NEAR_MISSES))
        return;
    if (verdict == FOLDED_STACK && folded_line_has_callers(line))
        evidence->with_callers++;
    else if (verdict == FOLDED_STACK && !line->size && !evidence->has_empty_stack)
        evidence->has_empty_stack = true;
    else if (verdict == FOLDED_STACK && line->size && !is_table_row(line))
        evidence->single_frames++;
    else if (!evidence->against++)
        evidence->first_against = text->number;
}

bool folded_evidence_suffices(const struct folded_evidence *evidence) {
    size_t against = evidence->against;
    return against <= evidence->with_callers * OTHER_LINES_PER_STACK ||
           against * (against <= FEW_OTHER_LINES ? 1 : SINGLE_FRAMES_PER_OTHER_LINE) <=
               evidence->single_frames;
}
