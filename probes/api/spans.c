/* The public calls for spans and tags. */
#include "probes/api/api.h"
#include "probes/record/turns.h"

EXPORT void proftop_span_begin(const char *name) {
    turns_begin_span(name);
}

EXPORT void proftop_span_end(void) {
    turns_end_span();
}

EXPORT void proftop_tag(const char *key, const char *value) {
    turns_tag(key, value);
}
