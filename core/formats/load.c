#include "core/formats/load.h"

#include "core/formats/readers.h"

static bool read_input(struct model *model, struct input *input, struct error *error) {
    reader_function *reader = reader_for_content(input->bytes.items, input->bytes.count, error);
    if (reader)
        return reader(model, input, error);
    /* If the gzip data is damaged, report that rather than the parse error that it caused. */
    input_check(input, error);
    return false;
}

bool load_file(struct model *model, const char *path, struct error *error) {
    struct input input;
    bool is_loaded = input_open(&input, path, error) && read_input(model, &input, error);
    input_close(&input);
    return is_loaded || fail(error, "cannot read %s: %s",
                             strcmp(path, "-") ? path : "standard input", error->message);
}
