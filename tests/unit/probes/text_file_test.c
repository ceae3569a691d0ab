#include "tests/unit/probes/scratch.h"

#include "probes/base/text_file.h"

/* Lines that are too long for the buffer come in pieces, which must add up to the file again. */
TEST(probes_text_file_gives_back_every_byte) {
    enum { MOST_BYTES = 10000 };
    static char text[MOST_BYTES + 1], joined[2 * MOST_BYTES];
    struct scratch scratch;
    uint64_t seed = 1;
    scratch_open(&scratch);
    for (int round = 0; round < 100; round++) {
        size_t size = 1 + random_below(&seed, MOST_BYTES - 1), length = 0;
        size_t line_bytes = (size_t)2 << round % 13, word_bytes = (size_t)2 << round % 12;
        for (size_t i = 0; i < size; i++)
            text[i] = "\n x"[!random_below(&seed, line_bytes)   ? 0
                             : !random_below(&seed, word_bytes) ? 1
                                                                : 2];
        text[size - 1] = 'x';
        text[size] = round % 2 ? '\n' : '\0';
        text[size + 1] = '\0';
        struct text_file file;
        assert_true(text_file_open(&file, scratch_write(&scratch, "text", text)));
        for (const char *line; (line = text_file_line(&file));)
            length += (size_t)sprintf(joined + length, "%s\n", line) -
                      (text_has_suffix(line, "\\") ? 2 : 0);
        text_file_close(&file);
        assert_in_range(length, size, size + 1);
        assert_memory_equal(joined, text, size);
    }
    scratch_close(&scratch);
}
