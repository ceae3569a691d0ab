/* --help, made from the tables of commands and flags. */
#pragma once

#include "tui/commands/commands.h"

/* The help of the screens is the help for everything. */
void help_write(const struct command *command, struct buffer *out);
