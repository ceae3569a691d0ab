/* The environment, read and changed directly: some programs, bash among them, have a getenv and a
 * setenv of their own that must not be called before main. Not for signal handlers. */
#pragma once

/* NULL where it is unset or empty, and always in a setuid program. */
char *environment_get(const char *name);
/* `entry` is "NAME=value", and must stay valid. For the start of the program only. */
void environment_export(char *entry);
