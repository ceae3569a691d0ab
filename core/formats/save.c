#include "core/formats/save.h"

#include "core/base/file.h"

static const struct {
    const struct format *format;
    const char *other_extensions[3];
} formats[] = {
    {&format_folded, {".collapsed"}},
    {&format_pprof, {".pprof", ".pb", ".pprof.gz"}},
    {&format_svg},
    {&format_d3},
    {&format_text},
    {&format_trace},
    {&format_recording},
};

static bool has_extension(const char *path, const char *extension) {
    return extension && strlen(path) >= strlen(extension) &&
           strcasecmp(path + strlen(path) - strlen(extension), extension) == 0;
}

const struct format *format_for_path(const char *path, struct error *error) {
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return &format_folded;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        bool matches = has_extension(path, formats[i].format->extension);
        for (size_t k = 0; k < COUNT_OF(formats[i].other_extensions); k++)
            matches |= has_extension(path, formats[i].other_extensions[k]);
        if (matches)
            return formats[i].format;
    }
    struct buffer choices = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        buffer_format(&choices, "%s%s", i ? ", " : "", formats[i].format->extension);
    error_set(error, "cannot tell the format of %s: end its name in one of %s", path,
              choices.items);
    array_free(&choices);
    return NULL;
}

bool save_selection(struct selection *selection, const char *path, struct error *error) {
    const struct format *format = format_for_path(path, error);
    if (!format)
        return false;
    struct buffer contents = {0};
    format->write(selection, &contents);
    bool is_saved = file_save(path, &contents, error);
    array_free(&contents);
    return is_saved;
}
