/* The settings, from the environment. Not for signal handlers. */
#pragma once

#include "probes/protocol/collector_protocol.h"

#include <limits.h>

enum { SOCKET_PATH_BYTES = 108 };

struct settings {
    struct ring_settings sampling;
    const char *socket, *output;  /* NULL for the default, and for none. */
    const char *incidents, *when; /* NULL for none. */
    unsigned history_mib;
    enum cpu_sampler sampler;
};

/* A bad value leaves the default; with `warns`, it also gets a line on standard error. */
void settings_read(struct settings *settings, bool warns);
enum cpu_sampler settings_read_sampler(bool warns);
/* The format that a file's name asks for; -1 for none. */
int settings_format_of(const char *path);
/* NULL where the collector will be able to write there, else the reason why not. */
const char *settings_check_output(const char *path);
/* Makes the folder of incidents, and drops bad conditions. Each fault gets a warning. */
void settings_prepare_incidents(struct settings *settings);
/* Writes "proftop: ..." and a newline to standard error. */
__attribute__((format(printf, 1, 2))) void settings_warn(const char *format, ...);
