#include "core/formats/foreign.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/folded_line.h"
#include "core/formats/lines.h"
#include "core/formats/perf_line.h"

#define BYTES(literal) (literal), sizeof(literal) - 1

#define LEGACY_PPROF "in pprof's legacy format; convert it with: go tool pprof -proto PROGRAM FILE"
#define PACKED_WITH(tool) "packed with " tool "; unpack it first, as only gzip is read"
#define PICTURE "; open the profile that it was made from"

static const struct {
    const char *start;
    size_t size;
    const char *description;
} signatures[] = {
    {BYTES("PERFILE2"), "a perf.data file; convert it with: perf script -i FILE > perf.txt"},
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

static const char *describe_by_signature(const struct head *head) {
    size_t mark = lines_mark_size(head->bytes, head->size), size = head->size - mark;
    const char *at = head->bytes + mark;
    for (; size && (*at == ' ' || *at == '\r' || *at == '\n'); size--)
        at++;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (size >= signatures[i].size &&
            memcmp(at, signatures[i].start, signatures[i].size) == 0 &&
            /* A title may be underlined with dashes. */
            (*at != '-' || memchr(at, '=', MIN(size, 256))))
            return signatures[i].description;
    if (size > 262 && memcmp(at + 257, "ustar", 5) == 0)
        return PACKED_WITH("tar");
    return head->is_binary ? "binary data, and neither a whole pprof profile nor a recording"
                           : NULL;
}

static const char *unindented(const char *line) {
    return line + strspn(line, " \t");
}

static bool consists_of(const char *text, const char *characters) {
    return !text[strspn(text, characters)];
}

static bool has_line_starting(const struct head *head, const char *start) {
    array_each (line, &head->lines)
        if (text_starts_with(*line, start))
            return true;
    return false;
}

static bool is_callgrind(const struct head *head) {
    return has_line_starting(head, "# callgrind format") ||
           (has_line_starting(head, "events: ") && has_line_starting(head, "fn="));
}

static bool is_jemalloc(const struct head *head) {
    return text_starts_with(head->first_line, "heap_v2/");
}

/* A map is printed as "@name[KEY]: VALUE", and a stack in the key takes a line for each frame. */
static bool is_bpftrace(const struct head *head) {
    bool is_in_map = false;
    array_each (line, &head->lines) {
        is_in_map |= **line == '@' && strchr(*line, '[');
        if (is_in_map && strstr(*line, "]:"))
            return true;
    }
    return text_starts_with(head->first_line, "Attach") && strstr(head->first_line, " probe") &&
           has_line_starting(head, "@");
}

/* Indented frames, each "module`function" or an address, and then the count on its own line. */
static bool is_dtrace(const struct head *head) {
    bool follows_frame = false;
    array_each (line, &head->lines) {
        const char *text = unindented(*line);
        if ((follows_frame && consists_of(text, DIGITS " ")) ||
            (text_starts_with(text, "CPU ") && strstr(text, " FUNCTION:NAME")))
            return true;
        follows_frame = text != *line &&
                        (strchr(text, '`') ||
                         (text_starts_with(text, "0x") && consists_of(text + 2, HEX_DIGITS " ")));
    }
    return false;
}

static bool is_perf_report(const struct head *head) {
    const char *row = unindented(head->first_line);
    return has_line_starting(head, "# Overhead ") || has_line_starting(head, "# Children ") ||
           has_line_starting(head, "# Event count (approx.)") ||
           (row[strspn(row, DIGITS ".")] == '%' && (strstr(row, " [.] ") || strstr(row, " [k] ")));
}

/* perf right-aligns a command or an address in 16 columns, and ends other fields with a space. */
static bool has_perfs_columns(const char *line, bool may_be_numbers) {
    size_t size = strlen(line);
    if (size > 16 && line[0] == ' ' && line[15] != ' ' &&
        (line[16] == ' ' || (strspn(line, HEX_DIGITS " ") > 16 && strchr(" ", line[17]))))
        return true;
    return may_be_numbers && line[size - 1] == ' ' && consists_of(line, DIGITS " /[].:-");
}

static bool is_perf_script_without_stacks(const struct head *head) {
    array_each (line, &head->lines)
        if (!head_is_comment(*line) && !has_perfs_columns(*line, head->lines.count > 2))
            return false;
    return *head->first_line;
}

static bool is_prometheus(const struct head *head) {
    return has_line_starting(head, "# HELP ") && has_line_starting(head, "# TYPE ");
}

/* Many lines of these end in a number, and would pass for folded stacks of one frame. */
static const struct {
    bool (*matches)(const struct head *head);
    const char *description;
} texts[] = {
    {is_callgrind, "callgrind output, which has calls but no stacks; to estimate them, open it in "
                   "speedscope and export it as JSON"},
    {is_jemalloc, "a jemalloc heap profile; convert it with: jeprof --collapsed PROGRAM FILE > "
                  "heap.folded"},
    {is_bpftrace, "bpftrace output; convert it with FlameGraph's stackcollapse-bpftrace.pl FILE > "
                  "out.folded"},
    {is_dtrace, "dtrace output; convert it with FlameGraph's stackcollapse.pl FILE > out.folded"},
    {is_perf_report, "the output of perf report, which is a summary; convert the recording "
                     "instead: perf script -i perf.data > perf.txt"},
    {is_perf_script_without_stacks, PERF_SCRIPT_WITHOUT_STACKS},
    {is_prometheus, "Prometheus metrics, which have no stacks"},
};

const char *foreign_describe(const struct head *head) {
    const char *first = head->first_line, *description = NULL;
    if (strstr(first, " profile: total ") || strstr(first, "heap profile: "))
        return "a profile printed as text (debug=1); use its pprof or folded form";
    if (folded_line_parse(first, strlen(first), &(struct folded_line){0}) != FOLDED_STACK)
        description = describe_by_signature(head);
    for (size_t i = 0; i < COUNT_OF(texts) && !description && !head->has_folded_stack; i++)
        if (texts[i].matches(head))
            description = texts[i].description;
    return description;
}
