/* The files named by -o. */
#pragma once

#include "tui/commands/options.h"

/* Finds out, before any long work, whether each can be written. Where there is a file to write, a
 * broken pipe no longer ends proftop. */
bool outputs_check(const struct options *options, struct error *error);
/* Saves the selection as one of them, and adds its name to the list. Says why where it cannot. */
bool outputs_save(struct selection *selection, const char *path, struct buffer *written);
void outputs_list(const char *path, struct buffer *written);
