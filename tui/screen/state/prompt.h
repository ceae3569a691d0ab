/* Questions asked on the bottom row. */
#pragma once

#include "core/base/error.h"
#include "tui/screen/widgets/editor.h"

struct viewer; /* Only handed on to the callbacks. */

struct prompt_kind {
    const char *note; /* Shown above the prompt. */
    bool holds_time;  /* The screen stands still while it is open. */
    /* On false the prompt stays open, with the error above it. */
    bool (*accept)(struct viewer *viewer, const char *text, struct error *error);
    /* Optional: after each change, and on Esc. */
    void (*change)(struct viewer *viewer, const char *text);
    void (*cancel)(struct viewer *viewer);
};

struct prompt {
    const struct prompt_kind *kind; /* NULL where nothing is being asked. */
    const char *label;
    int argument; /* For the kind's own use. */
    struct editor editor;
    char note[1024]; /* Starts as the kind's. */
    struct error problem;
    char question[1024]; /* While this is set, the prompt waits for a yes or a no. */
    bool is_confirmed, is_bare_question;
};

void prompt_open(struct prompt *prompt, const struct prompt_kind *kind, const char *label,
                 const char *suggestion);
/* Asks only for a yes or a no. */
void prompt_ask(struct prompt *prompt, const struct prompt_kind *kind, const char *question);
/* For `accept`: true once the user has said yes; until then it asks, and `accept` must fail. */
bool prompt_confirm(struct prompt *prompt, const char *question);
void prompt_key(struct prompt *prompt, struct viewer *viewer, int key);
