/* The bytes of a file, a pipe or standard input, in chunks, unpacked where they are gzip, and
 * turned into UTF-8 where they are UTF-16. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <iconv.h>
#include <zlib.h>

enum input_state {
    INPUT_OPEN,
    INPUT_ENDED,
    INPUT_DAMAGED, /* What came before is good. */
    INPUT_REFUSED,
};

struct input {
    struct buffer bytes; /* The reader removes what it has used. */
    uint64_t total;      /* Of all that has been read, once unpacked. */
    enum input_state state;
    struct error problem; /* Why it is damaged or refused. */

    int fd;
    bool is_gzip, is_between_members;
    z_stream stream;
    struct buffer compressed;
    uint64_t compressed_total;
    iconv_t from_utf16; /* NULL for any other content. */
    struct buffer utf16;
};

/* Brings in the first chunk. Close the input even after a failure. */
bool input_open(struct input *input, const char *path, struct error *error);
/* Appends a chunk to `bytes`. Returns false when no more will come. */
bool input_more(struct input *input);
/* Fails where the input is damaged or refused. */
bool input_check(const struct input *input, struct error *error);
void input_close(struct input *input);
