/* Tells from a file's first bytes what it is. */
#include "core/base/numbers.h"
#include "core/formats/folded_line.h"
#include "core/formats/pprof_fields.h"
#include "core/formats/readers.h"
#include "core/formats/utf16.h"

#define BYTES(literal) (literal), sizeof(literal) - 1

#define LEGACY_PPROF "in pprof's legacy format; convert it with: go tool pprof -proto PROGRAM FILE"
#define PACKED_WITH(tool) "packed with " tool "; unpack it first, as only gzip is read"
#define PICTURE "; open the profile that it was made from"

static const struct {
    const char *start;
    size_t size;
    const char *description;
} signatures[] = {
    {BYTES("PERFILE2"),
     "a perf.data file; fold it first: perf script | stackcollapse-perf.pl > perf.folded"},
    {BYTES("\177ELF"), "an ELF program, library or core file; to profile a program, use: "
                       "proftop -- COMMAND"},
    {BYTES("#!"), "a script; to profile a program, use: proftop -- COMMAND"},
    {BYTES("FLR\0"), "a Java Flight Recorder file; convert it to folded text or pprof first"},
    {BYTES("go 1."), "a Go execution trace; convert it with: go tool trace -pprof=TYPE FILE"},
    {BYTES("gmon"), "a gprof file, which holds no stacks"},
    {BYTES("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), LEGACY_PPROF},
    {BYTES("\0\0\0\0\3\0\0\0\0\0\0\0"), LEGACY_PPROF},
    {BYTES("--- "), LEGACY_PPROF},
    {BYTES("goroutine "), "a dump of goroutines as text; fetch the profile without ?debug="},
    {BYTES("\xff\xfe\0\0"), "UTF-32 text; save it as UTF-8"},
    {BYTES("\0\0\xfe\xff"), "UTF-32 text; save it as UTF-8"},
    {BYTES("\x1f\x8b"), "gzipped twice; unpack it once first"},
    {BYTES("\x78\x9c"), PACKED_WITH("zlib")},
    {BYTES("\x78\xda"), PACKED_WITH("zlib")},
    {BYTES("\x78\x01"), PACKED_WITH("zlib")},
    {BYTES("\x28\xb5\x2f\xfd"), PACKED_WITH("zstd")},
    {BYTES("\3757zXZ"), PACKED_WITH("xz")},
    {BYTES("\x04\x22\x4d\x18"), PACKED_WITH("lz4")},
    {BYTES("BZh"), PACKED_WITH("bzip2")},
    {BYTES("PK\3\4"), PACKED_WITH("zip")},
    {BYTES("\x89PNG"), "a PNG picture" PICTURE},
    {BYTES("%PDF"), "a PDF document" PICTURE},
    {BYTES("<svg"), "an SVG picture" PICTURE},
    {BYTES("<!DOCTYPE svg"), "an SVG picture" PICTURE},
    {BYTES("<?xml"), "an SVG picture or other XML" PICTURE},
    {BYTES("<!"), "an HTML page" PICTURE},
    {BYTES("<html"), "an HTML page" PICTURE},
};

static bool holds(const char *bytes, size_t size, const char *text) {
    return memmem(bytes, size, text, strlen(text));
}

static bool is_control(char c) {
    return (unsigned char)c < ' ' && c != '\t' && c != '\n' && c != '\r' && c != '\033';
}

static bool is_binary(const char *head, size_t size) {
    size_t controls = 0;
    for (size_t i = 0; i < size; i++)
        controls += is_control(head[i]);
    return controls > size / 16;
}

/* Folded text may start with a bracket too: "[unknown];main 1", "{main} 1". */
static bool is_json(const char *head, size_t size) {
    if (size == 0 || (head[0] != '{' && head[0] != '['))
        return false;
    size_t at = 1;
    while (at < size && strchr(" \t\r\n", head[at]))
        at++;
    return at == size || strchr("\"{[]}0123456789", head[at]);
}

/* Says what a file is that does not start with a folded line; NULL if it may yet be folded text. */
static const char *describe(const char *head, size_t size) {
    if (size >= 3 && memcmp(head, "\xef\xbb\xbf", 3) == 0) {
        head += 3;
        size -= 3;
    }
    for (; size && (*head == ' ' || *head == '\r' || *head == '\n'); size--)
        head++;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (size >= signatures[i].size &&
            memcmp(head, signatures[i].start, signatures[i].size) == 0 &&
            /* A title may be underlined with dashes. */
            (*head != '-' || holds(head, MIN(size, 256), "=")))
            return signatures[i].description;
    if (size > 262 && memcmp(head + 257, "ustar", 5) == 0)
        return PACKED_WITH("tar");
    if (is_json(head, size))
        return "JSON, and not a recording; proftop reads folded text, pprof and its recordings";
    if (is_binary(head, size))
        return "binary data, and neither a whole pprof profile nor a recording";
    return NULL;
}

static size_t line_length(const char *text, size_t size) {
    const char *newline = memchr(text, '\n', size);
    return newline ? (size_t)(newline - text) : size;
}

/* Goes by the first line that is neither blank nor a comment. Returns as `describe` does. */
static const char *describe_unless_folded(const char *head, size_t size) {
    for (size_t at = 0, length; at < size; at += length + 1) {
        const char *line = head + at;
        length = line_length(line, size - at);
        enum folded_verdict verdict = folded_line_parse(line, length, &(struct folded_line){0});
        if (verdict == FOLDED_BLANK)
            continue;
        if (holds(line, length, " profile: total ") || holds(line, length, "heap profile: "))
            return "a profile printed as text (debug=1); use its pprof or folded form";
        if (verdict == FOLDED_STACK)
            return NULL;
        break;
    }
    return describe(head, size);
}

reader_function *reader_for_content(const char *head, size_t size, struct error *error) {
    if (size == 0) {
        error_set(error, "it is empty");
        return NULL;
    }
    size_t first_line = line_length(head, size);
    if (head[0] == '{' && holds(head, MIN(first_line, 1024), "\"type\"") &&
        holds(head, MIN(first_line, 1024), "\"hello\""))
        return recording_read;
    if (utf16_encoding(head, size))
        return folded_read;
    if (pprof_fields_look_right(head, size))
        return pprof_read;
    const char *description = describe_unless_folded(head, size);
    if (!description)
        return folded_read;
    error_set(error, "it is %s", description);
    return NULL;
}
