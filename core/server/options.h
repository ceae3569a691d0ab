/* The collector's command line. The library and proftop write it, not the user. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct collector_options {
    const char *socket; /* Already listening, as VIEWERS_FD and JOINERS_FD. */
    pid_t attach;       /* Or a process to watch for the one viewer at VIEWERS_FD. */
    const char *output, *incidents, *when;
    size_t history_bytes;
    uint32_t hz, probes;
    bool awaits_viewer; /* Stay for the first viewer even if the host has ended. */
};

/* Explains itself on standard error where the arguments are wrong. */
bool collector_options_parse(struct collector_options *options, int argc, char **argv);
