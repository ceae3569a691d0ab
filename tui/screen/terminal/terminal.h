/* Takes over the terminal, and gives it back on every way out: signals and crashes too. */
#pragma once

#include "core/base/error.h"
#include "tui/screen/terminal/rect.h"

#include <poll.h>
#include <stddef.h>

/* Fails, with what to do instead, where there is no terminal that the screens can use. */
bool terminal_check(struct error *error);
bool terminal_open(struct error *error);
/* Where a signal asked the program to end, it ends here, by that signal. */
void terminal_close(void);
struct rect terminal_area(void);

enum { TERMINAL_MAX_FDS = 8 };

/* Waits for input, a signal or one of the other descriptors. Ctrl-Z stops the program in here. */
void terminal_wait(const struct pollfd *others, size_t count, int timeout_ms);
/* The terminal has gone, or a signal asked the program to end. */
bool terminal_must_end(void);
/* A key as curses gives it, or ERR where none is waiting. */
int terminal_read_key(int timeout_ms);
