/* Writes a selection in one of the file formats. */
#pragma once

#include "core/analysis/selection.h"
#include "core/base/buffer.h"

struct format {
    const char *name, *extension;
    /* Appends the whole file. */
    void (*write)(struct selection *selection, struct buffer *out);
};

extern const struct format format_folded, format_pprof, format_svg, format_d3, format_text,
    format_trace, format_recording;

/* By extension; "-" is folded. Returns NULL, with the choices, for any other. */
const struct format *format_for_path(const char *path, struct error *error);

/* Atomic: a failure leaves any old file as it was. */
bool save_selection(struct selection *selection, const char *path, struct error *error);
