#include "tui/screen/state/prompt.h"

#include "tui/screen/terminal/actions.h"

#include <stdio.h>
#include <sys/ttydefaults.h>

void prompt_open(struct prompt *prompt, const struct prompt_kind *kind, const char *label,
                 const char *suggestion) {
    *prompt = (struct prompt){.kind = kind, .label = label};
    snprintf(prompt->note, sizeof prompt->note, "%s", kind->note ?: "");
    editor_start(&prompt->editor, suggestion);
}

void prompt_ask(struct prompt *prompt, const struct prompt_kind *kind, const char *question) {
    prompt_open(prompt, kind, "", "");
    prompt_confirm(prompt, question);
    prompt->is_bare_question = true;
}

bool prompt_confirm(struct prompt *prompt, const char *question) {
    if (!prompt->is_confirmed)
        snprintf(prompt->question, sizeof prompt->question, "%s", question);
    return prompt->is_confirmed;
}

static void submit(struct prompt *prompt, struct viewer *viewer) {
    if (prompt->kind->accept(viewer, prompt->editor.text, &prompt->problem))
        prompt->kind = NULL;
    prompt->is_confirmed = false;
}

static void answer(struct prompt *prompt, struct viewer *viewer, int key) {
    /* A second Ctrl-C insists on what the first one asked for. */
    bool is_yes = key == 'y' || key == 'Y' || (key == CTRL('c') && prompt->is_bare_question);
    if (!is_yes && key != 'n' && key != 'N' && key != '\n' && key != KEY_ESCAPE && key != CTRL('c'))
        return;
    *prompt->question = '\0';
    prompt->is_confirmed = is_yes;
    if (is_yes)
        submit(prompt, viewer);
    else if (prompt->is_bare_question)
        prompt->kind = NULL;
}

void prompt_key(struct prompt *prompt, struct viewer *viewer, int key) {
    const struct prompt_kind *kind = prompt->kind;
    *prompt->problem.message = '\0';
    if (*prompt->question) {
        answer(prompt, viewer, key);
    } else if (key == '\n') {
        submit(prompt, viewer);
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
