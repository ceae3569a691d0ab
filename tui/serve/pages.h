/* The answers that are ready at once. `input` is the request's body or query. */
#pragma once

#include "tui/source/source.h"

void pages_write_index(const struct source *source, const char *input, struct buffer *out);
/* The arguments, with a NUL between each two. */
void pages_write_cmdline(const struct source *source, const char *input, struct buffer *out);
/* Names the addresses of "0xA+0xB", which are as the profiles give them. */
void pages_write_symbols(const struct source *source, const char *input, struct buffer *out);
/* The charts' series, in Prometheus's text format. */
void metrics_write(const struct source *source, const char *input, struct buffer *out);

/* Parts of /metrics. */
void metrics_declare(const char *name, const char *type, const char *help, struct buffer *out);
/* Adds label="text". */
void metrics_add_label(const char *label, const char *text, struct buffer *out);
void turn_metrics_write(const struct model *model, int32_t pid, struct buffer *out);
