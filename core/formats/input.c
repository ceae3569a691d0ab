#include "core/formats/input.h"

#include "core/base/file.h"
#include "core/base/gzip.h"
#include "core/formats/utf16.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 256 << 10,
    /* Deflate passes this ratio only on text that repeats every hundred bytes or so. Even the ticks
     * of an idle host, which differ in little but their times, stay well below it. */
    BOMB_RATIO = 250,
    BOMB_SIZE = 32 << 20,
};

static void stop(struct input *input, enum input_state state, const char *problem) {
    input->state = state;
    error_set(&input->problem, "%s", problem);
}

/* Appends a whole chunk, unless the file ends first. Returns its size. */
static size_t read_chunk(struct input *input, struct buffer *into) {
    size_t size = 0;
    array_reserve(into, CHUNK_BYTES);
    while (size < CHUNK_BYTES) {
        ssize_t got =
            file_read_some(input->fd, into->items + into->count + size, CHUNK_BYTES - size);
        if (got < 0)
            stop(input, INPUT_REFUSED, errno == EISDIR ? "it is a directory" : strerror(errno));
        if (got <= 0)
            break;
        size += (size_t)got;
    }
    into->count += size;
    return size;
}

static void set_inflate_input(struct input *input) {
    input->compressed_total += input->compressed.count;
    input->stream.next_in = (Bytef *)input->compressed.items;
    input->stream.avail_in = (uInt)input->compressed.count;
}

static void inflate_some(struct input *input) {
    z_stream *stream = &input->stream;
    if (stream->avail_in == 0) {
        input->compressed.count = 0;
        read_chunk(input, &input->compressed);
        set_inflate_input(input);
    }
    if (input->state != INPUT_OPEN)
        return;
    /* Tape and block tools pad the last member with zeros. */
    if (input->is_between_members && (stream->avail_in == 0 || *stream->next_in == 0)) {
        input->state = INPUT_ENDED;
        return;
    }
    int result = inflate(stream, Z_NO_FLUSH);
    input->is_between_members = result == Z_STREAM_END;
    if (result == Z_STREAM_END)
        inflateReset(stream);
    else if (result == Z_BUF_ERROR)
        stop(input, INPUT_DAMAGED, "its gzip data is cut off");
    else if (result != Z_OK)
        stop(input, INPUT_DAMAGED, "its gzip data is damaged");
}

static size_t inflate_chunk(struct input *input, struct buffer *into) {
    array_reserve(into, CHUNK_BYTES);
    input->stream.next_out = (Bytef *)into->items + into->count;
    input->stream.avail_out = CHUNK_BYTES;
    while (input->stream.avail_out && input->state == INPUT_OPEN)
        inflate_some(input);
    size_t size = CHUNK_BYTES - input->stream.avail_out;
    into->count += size;
    if (input->total > BOMB_SIZE &&
        input->total / BOMB_RATIO > input->compressed_total - input->stream.avail_in) {
        input->state = INPUT_REFUSED;
        error_set(&input->problem,
                  "it looks like a gzip bomb: it unpacks to over %d MiB, and over %d times its "
                  "size; if you trust it, unpack it first",
                  BOMB_SIZE >> 20, BOMB_RATIO);
    }
    return size;
}

bool input_more(struct input *input) {
    if (input->state != INPUT_OPEN)
        return false;
    struct buffer *into = input->from_utf16 ? &input->utf16 : &input->bytes;
    size_t size = input->is_gzip ? inflate_chunk(input, into) : read_chunk(input, into);
    if (input->from_utf16)
        utf16_convert(input->from_utf16, &input->utf16, &input->bytes);
    if (size < CHUNK_BYTES && input->state == INPUT_OPEN)
        input->state = INPUT_ENDED;
    input->total += size;
    return size > 0;
}

static bool start_inflating(struct input *input, struct error *error) {
    if (input->bytes.count < 2 || memcmp(input->bytes.items, "\x1f\x8b", 2) != 0)
        return true;
    if (inflateInit2(&input->stream, GZIP_WINDOW_BITS) != Z_OK)
        return fail(error, "there is no memory to unpack it");
    input->is_gzip = true;
    input->compressed = input->bytes;
    input->bytes = (struct buffer){0};
    input->total = 0;
    input->state = INPUT_OPEN;
    set_inflate_input(input);
    return input_more(input) || input_check(input, error);
}

static bool start_converting(struct input *input, struct error *error) {
    const char *encoding = utf16_encoding(input->bytes.items, input->bytes.count);
    if (!encoding)
        return true;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail(error, "it is %s, which iconv cannot convert: %s", encoding, strerror(errno));
    input->from_utf16 = converter;
    input->utf16 = input->bytes;
    input->bytes = (struct buffer){0};
    utf16_convert(converter, &input->utf16, &input->bytes);
    return true;
}

bool input_open(struct input *input, const char *path, struct error *error) {
    *input = (struct input){.fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
                                                    : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
    if (input->fd < 0)
        return fail(error, "%s", strerror(errno));
    input_more(input);
    if (input->state == INPUT_REFUSED)
        return input_check(input, error);
    return start_inflating(input, error) && start_converting(input, error);
}

bool input_check(const struct input *input, struct error *error) {
    return input->state == INPUT_OPEN || input->state == INPUT_ENDED ||
           fail(error, "%s", input->problem.message);
}

void input_close(struct input *input) {
    if (input->is_gzip)
        inflateEnd(&input->stream);
    if (input->from_utf16)
        iconv_close(input->from_utf16);
    if (input->fd >= 0)
        close(input->fd);
    array_free(&input->bytes);
    array_free(&input->compressed);
    array_free(&input->utf16);
}
