#include "tui/screen/prompt.h"

#include "tui/screen/viewer.h"

#include <stdio.h>
#include <sys/ttydefaults.h>

void prompt_open(struct viewer *viewer, const struct prompt_kind *kind, const char *label,
                 const char *suggestion) {
    viewer->prompt = (struct prompt){.kind = kind, .label = label};
    editor_start(&viewer->prompt.editor, suggestion);
    /* What is on the screen now is what the answer is about. */
    if (kind->holds_time) {
        struct history *history = &viewer->source->model->history;
        history->held_from = MIN(history->held_from, viewer->timeline.now);
    }
}

void prompt_ask(struct viewer *viewer, const struct prompt_kind *kind, const char *question) {
    prompt_open(viewer, kind, "", "");
    prompt_confirm(viewer, question);
    viewer->prompt.is_bare_question = true;
}

bool prompt_confirm(struct viewer *viewer, const char *question) {
    struct prompt *prompt = &viewer->prompt;
    if (!prompt->is_confirmed)
        snprintf(prompt->question, sizeof prompt->question, "%s", question);
    return prompt->is_confirmed;
}

static void submit(struct viewer *viewer) {
    struct prompt *prompt = &viewer->prompt;
    if (prompt->kind->accept(viewer, prompt->editor.text, &prompt->problem))
        prompt->kind = NULL;
    prompt->is_confirmed = false;
}

static void answer(struct viewer *viewer, int key) {
    struct prompt *prompt = &viewer->prompt;
    /* A second Ctrl-C insists on what the first one asked for. */
    bool is_yes = key == 'y' || key == 'Y' || (key == CTRL('c') && prompt->is_bare_question);
    if (!is_yes && key != 'n' && key != 'N' && key != '\n' && key != KEY_ESCAPE && key != CTRL('c'))
        return;
    *prompt->question = '\0';
    prompt->is_confirmed = is_yes;
    if (is_yes)
        submit(viewer);
    else if (prompt->is_bare_question)
        prompt->kind = NULL;
}

void prompt_key(struct viewer *viewer, int key) {
    struct prompt *prompt = &viewer->prompt;
    const struct prompt_kind *kind = prompt->kind;
    *prompt->problem.message = '\0';
    if (*prompt->question) {
        answer(viewer, key);
    } else if (key == '\n') {
        submit(viewer);
    } else if (key == KEY_ESCAPE || key == CTRL('c')) {
        prompt->kind = NULL;
        if (kind->cancel)
            kind->cancel(viewer);
    } else {
        editor_key(&prompt->editor, key);
        if (kind->change)
            kind->change(viewer, prompt->editor.text);
    }
}
