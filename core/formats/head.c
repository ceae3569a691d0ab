#include "core/formats/head.h"

#include "core/formats/folded_line.h"
#include "core/formats/lines.h"

static bool is_control(char c) {
    return (unsigned char)c < ' ' && c != '\t' && c != '\n' && c != '\r' && c != '\033';
}

static bool is_binary(const char *bytes, size_t size) {
    size_t controls = 0;
    for (size_t i = 0; i < size; i++)
        controls += is_control(bytes[i]);
    return controls > size / 16;
}

static void add_line(struct head *head, const char *text) {
    struct folded_line line;
    if (!text[strspn(text, " \t")])
        return;
    if (!*head->first_line && !head_is_comment(text))
        head->first_line = text;
    head->has_folded_stack = folded_line_parse(text, strlen(text), &line) == FOLDED_STACK &&
                             folded_line_has_callers(&line);
    if (!head->has_folded_stack)
        array_push(&head->lines, text);
}

void head_init(struct head *head, const struct input *input) {
    *head = (struct head){input->bytes.items, input->bytes.count, .first_line = ""};
    head->is_binary = is_binary(head->bytes, head->size);
    buffer_add(&head->copy, head->bytes, head->size);
    char *at = head->copy.items + lines_mark_size(head->bytes, head->size),
         *end = head->copy.items + head->size;
    while (at < end && !head->has_folded_stack) {
        size_t length = strcspn(at, "\r\n");
        at[length] = '\0';
        bool is_whole = at + length < end || input->state != INPUT_OPEN;
        if (is_whole || !*head->first_line)
            add_line(head, at);
        at += length + 1;
    }
}

void head_free(struct head *head) {
    array_free(&head->lines);
    array_free(&head->copy);
}
