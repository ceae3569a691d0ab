#include "core/collect/sink/titles.h"

#include "core/base/text.h"
#include "core/collect/sink/accounts.h"

#include <ctype.h>
#include <stdio.h>

enum {
    /* A title is left unread for this fraction of the time that it has stayed the same. */
    STILLNESS_DIVISOR = 32,
    UNTITLED_DIVISOR = 4,
    KERNEL_NAME_BYTES = 15,
    /* From here on every new title loses its numbers, which leaves room for new shapes. */
    MAX_EXACT_TITLES = TAGS_MAX_VALUES / 2,
    MAX_REMEMBERED = 2 * TAGS_MAX_VALUES,
};

#define UNTITLED_PAUSE (2 * SECOND)
#define RUNNING_TITLE_LIFE SECOND

/* A title is one string, padded with NULs or not. So is the path of a program that was given no
 * arguments, but that ends in the process's name, which the kernel may have cut short. */
bool title_is_set(const char *command_line, size_t size, const char *name) {
    size_t length = strnlen(command_line, size);
    for (size_t i = length; i < size; i++)
        if (command_line[i])
            return false;
    const char *file = text_basename(command_line);
    bool has_name = strlen(name) < KERNEL_NAME_BYTES
                        ? strcmp(file, name) == 0
                        : text_starts_with(file, name) && size == length + 1 && !strchr(file, ' ');
    bool is_path = has_name && !strstr(command_line, " /");
    return length && !is_path && (size > length + 1 || strchr(command_line, ' '));
}

/* PostgreSQL writes a client as "10.0.0.7(54321)". */
static void drop_ports(const char *title, char *out) {
    char *end = out;
    for (const char *at = title; *at;) {
        size_t digits =
            *at == '(' && at > title && at[-1] != ' ' ? strspn(at + 1, "0123456789") : 0;
        if (digits >= 4 && at[digits + 1] == ')')
            at += digits + 2;
        else
            *end++ = *at++;
    }
    while (end > out && end[-1] == ' ')
        end--;
    *end = '\0';
}

/* Writes "#" for each number, and for each word of hexadecimal digits that has a decimal one. */
static void mask_numbers(const char *title, char *out) {
    for (const char *at = title; *at;) {
        size_t hex = strspn(at, "0123456789abcdefABCDEF"), digits = strspn(at, "0123456789");
        bool is_word = (at == title || !isalnum((unsigned char)at[-1])) &&
                       !isalnum((unsigned char)at[hex]) && strcspn(at, "0123456789") < hex;
        size_t masked = is_word ? hex : digits;
        *out++ = masked ? '#' : *at;
        at += masked ?: 1;
    }
    *out = '\0';
}

static uint64_t hash_of(const char *text) {
    return map_hash(text, strlen(text));
}

tags_id title_table_tag(struct title_table *table, struct model *model, const char *title) {
    char cut[TITLE_MAX_BYTES + 1], exact[sizeof cut], shape[sizeof cut];
    snprintf(cut, sizeof cut, "%s", title);
    drop_ports(cut, exact);
    tags_id tags = (tags_id)map_get(&table->tags, hash_of(exact));
    if (tags || !*exact)
        return tags;
    mask_numbers(exact, shape);
    uint64_t count = map_get(&table->counts, hash_of(shape));
    bool is_exact = count < TITLES_PER_SHAPE && table->tags.count < MAX_EXACT_TITLES;
    const char *text = is_exact ? exact : shape;
    if (is_exact)
        map_set(&table->counts, hash_of(shape), count + 1);
    tags = (tags_id)map_get(&table->tags, hash_of(text)) ?: model_tag(model, TAG_TITLE, text);
    if (tags && table->tags.count < MAX_REMEMBERED)
        map_set(&table->tags, hash_of(text), tags);
    return tags;
}

void title_table_free(struct title_table *table) {
    map_free(&table->tags);
    map_free(&table->counts);
}

static void read_title(struct process *process, struct thread *thread) {
    struct session *session = process->session;
    struct process_title *title = &process->account->title;
    char text[TITLE_MAX_BYTES + 2];
    size_t size = proc_read_command_line(&thread->files, text, sizeof text);
    title->read_at = session->now;
    title->is_overdue = false;
    uint64_t hash = size ? hash_of(text) | 1 : title->last_hash;
    if (hash == title->last_hash)
        return;
    title->changed_at = session->now;
    title->last_hash = hash;
    bool is_set = title_is_set(text, size, model_text(session->model, process->name));
    if (!title->first_hash && !is_set) {
        title->first_hash = hash;
        title->first_size = size;
    }
    /* Some write over only the start of it, which shows as a change. So does an exec that we have
     * yet to hear of, but that also changes the size. */
    is_set |= hash != title->first_hash && size == title->first_size && size < sizeof text - 1;
    title->current =
        is_set ? title_table_tag(&session->sink->titles, session->model, text) : TAGS_NONE;
}

static bool is_due(const struct process_title *title, int64_t now) {
    int64_t still = now - title->changed_at;
    int64_t pause = title->current ? MIN(still / STILLNESS_DIVISOR, TICK_INTERVAL / 2)
                                   : MIN(still / UNTITLED_DIVISOR, UNTITLED_PAUSE);
    return now - title->read_at > pause;
}

tags_id titles_note_poll(struct process *process, struct thread *thread, bool is_running) {
    struct process_title *title = &process->account->title;
    int64_t now = process->session->now;
    /* A thread that parks may stay so, and its wait keeps the title that it is given here. */
    bool has_news = title->current && process->threads.count == 1 && !is_running;
    title->is_overdue = true;
    if (has_news || is_due(title, now))
        read_title(process, thread);
    if (is_running) {
        title->running = title->current;
        title->ran_at = now;
    }
    return title->current;
}

void titles_tick(struct process *process) {
    struct process_title *title = &process->account->title;
    struct thread *thread = title->is_overdue || !title->read_at ? thread_any_live(process) : NULL;
    if (thread && !process->has_ended && is_due(title, process->session->now))
        read_title(process, thread);
    array_each (each, &process->threads)
        (*each)->account->seen.title = title->current;
}

tags_id titles_tag(const struct process *process, tags_id tags) {
    const struct process_title *title = &process->account->title;
    bool has_just_run =
        title->running && process->session->now - title->ran_at < RUNNING_TITLE_LIFE;
    return tags_union(&process->session->model->tags,
                      has_just_run ? title->running : title->current, tags);
}
