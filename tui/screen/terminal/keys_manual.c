/* Prints the keys as roff, for the man page. */
#include "tui/screen/terminal/actions.h"

#include <stdio.h>

static void print_escaped(const char *text) {
    for (; *text; text++)
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*text);
}

int main(void) {
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        if (actions[action].section)
            printf(".SS %s\n", actions[action].section);
        fputs(".TP\n\\fB", stdout);
        print_escaped(action_key_names(action, ACTION_MAX_KEYS).text);
        fputs("\\fR\n", stdout);
        print_escaped(actions[action].help);
        puts(".");
    }
    return fflush(stdout) != 0;
}
