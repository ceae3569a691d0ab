#include "core/formats/load.h"

#include "core/formats/foreign.h"
#include "core/formats/readers.h"

#define LIST_READER(name) &(name),
const struct reader *const readers[] = {EACH_READER(LIST_READER) NULL};

/* Returns NULL and says what the file is, where no reader knows it. */
static const struct reader *choose_reader(const struct input *input, struct error *error) {
    struct head head;
    head_init(&head, input);
    const struct reader *const *reader = readers;
    while (*reader && !((*reader)->recognizes && (*reader)->recognizes(&head)))
        reader++;
    if (!*reader)
        error_set(error, "it is %s", foreign_describe(&head));
    head_free(&head);
    return *reader;
}

static bool read_input(struct model *model, struct input *input, struct error *error) {
    if (input->bytes.count == 0)
        return input_check(input, error) && fail(error, "it is empty");
    const struct reader *reader = choose_reader(input, error);
    if (reader)
        return reader->read(model, input, error);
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
