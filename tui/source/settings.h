/* How a host is to be sampled: the flags that stand for the PROFTOP_ variables. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

/* As the user spelt them; NULL where not given. */
struct source_settings {
    const char *socket, *hz, *heap_rate, *probes, *output, *history, *sampler;
    const char *incidents, *when;
};

/* Takes digits only. */
bool settings_parse_number(const char *text, int64_t low, int64_t high, int64_t *value,
                           struct error *error);
bool settings_check(const struct source_settings *settings, struct error *error);
/* Takes --incidents and --when from our environment where they are not given. */
void settings_inherit_incidents(struct source_settings *settings);
/* Makes the folder of incidents, if there is to be one. */
bool settings_prepare_incidents(const struct source_settings *settings, struct error *error);
/* Puts those that are given in our environment. */
void settings_export(const struct source_settings *settings);
/* Appends the line that asks a running collector for `hz`, `heap_rate` and `probes`. */
void settings_write_message(const struct source_settings *settings, struct buffer *out);

static inline bool settings_change_sampling(const struct source_settings *settings) {
    return settings->hz || settings->heap_rate || settings->probes;
}
