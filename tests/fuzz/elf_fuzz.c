/* The input is a binary that a host has mapped. Does with it all that the collector would. */
#include "core/base/numbers.h"
#include "core/unwind/tail_calls.h"
#include "core/unwind/unwinder.h"
#include "tests/fuzz/exercise.h"
#include "tests/unit/made_up_elf.h"

#include <sanitizer/asan_interface.h>

enum { BIAS = 0x400000, MAPPED_BYTES = 1 << 20, STACK = 0x7000000, ADDRESSES = 24 };

static void exercise_code(struct code_map *code, struct binary *binary) {
    static struct native_stack stack;
    uint64_t words[ADDRESSES];
    GElf_Shdr text = elf_file_section(&binary->file, ".text").header;
    for (size_t i = 0; i < ADDRESSES; i++)
        words[i] = BIAS + 1 + (text.sh_addr + text.sh_size * i / ADDRESSES) % (MAPPED_BYTES - 1);
    struct stack_memory memory = {(const uint8_t *)words, STACK, sizeof words};
    for (size_t i = 0; i < ADDRESSES; i++) {
        struct unwind_input input = {cpu_registers_in_call(0, words, STACK, words[i]), &memory};
        unwind_frames(code, &input, &stack);
    }
    /* Only after a call is there anything to find, so try every address. */
    for (uint64_t at = 0; at < MIN(text.sh_size, 128); at++) {
        const frame_id *frames;
        tail_calls_before(code, 0, BIAS + 1 + (text.sh_addr + at) % (MAPPED_BYTES - 1), binary,
                          &frames);
    }
    struct buffer name = {0};
    code_map_name_variable(code, BIAS + elf_file_section(&binary->file, ".data").header.sh_addr,
                           &name);
    array_free(&name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct model model;
    struct binaries binaries;
    model_init(&model, 0);
    binaries_init(&binaries, &model);
    struct binary *binary =
        binaries_add(&binaries, elf_file_open_copy(data, size), "", "", "/none/a.so");
    if (binary) {
        /* The rest of the mapped page is readable, so ASan must be told. */
        ASAN_POISON_MEMORY_REGION(binary->file.bytes + size, -size % 4096);
        struct code_map code = {.binaries = &binaries};
        array_push(&code.mappings,
                   (struct mapping){BIAS, BIAS + MAPPED_BYTES, .is_permanent = true,
                                    .was_opened = true, .binary = binary, .bias = BIAS});
        exercise_code(&code, binary);
        code_map_clear(&code);
        ASAN_UNPOISON_MEMORY_REGION(binary->file.bytes + size, -size % 4096);
    }
    binaries_free(&binaries);
    model_free(&model);
    return 0;
}
