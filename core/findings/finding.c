#include "core/findings/finding.h"

#include "core/base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

const char *finding_kind_name(enum finding_kind kind) {
    static const char *const names[FINDING_KIND_COUNT] = {
        [FINDING_CPU] = "cpu",
        [FINDING_STARVED] = "starved",
        [FINDING_THROTTLED] = "throttled",
        [FINDING_LOCK] = "lock",
        [FINDING_DEADLOCK] = "deadlock",
        [FINDING_WAIT] = "wait",
        [FINDING_STALL] = "stall",
        [FINDING_LEAK] = "leak",
        [FINDING_RETAINED] = "retained",
        [FINDING_DESCRIPTORS] = "descriptors",
        [FINDING_THREADS] = "threads",
        [FINDING_FAULTS] = "faults",
    };
    return names[kind];
}

void finding_say(struct finding *finding, const char *format, ...) {
    char text[2 * FINDING_MAX_SUMMARY];
    size_t length = strlen(finding->summary);
    memcpy(text, finding->summary, length);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, sizeof text - length, format, arguments);
    va_end(arguments);
    text_clean(finding->summary, sizeof finding->summary, text, strlen(text));
}

void finding_add_figure(struct finding *finding, const char *name, double value) {
    for (size_t i = 0; i < FINDING_MAX_FIGURES && isfinite(value); i++)
        if (!finding->figures[i].name) {
            finding->figures[i] = (struct figure){name, value};
            return;
        }
}
