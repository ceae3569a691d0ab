/* The input is a binary's .eh_frame, its .debug_frame, and the stack that their rules are used on.
 */
#include "core/base/numbers.h"
#include "core/cfi/symbolic_step.h"
#include "core/unwind/walk.h"
#include "tests/fuzz/exercise.h"
#include "tests/unit/made_up_elf.h"

#include <unistd.h>

enum { STACK = 0x7000000, MAX_FUNCTIONS = 8 };

static void exercise_table(struct fde_table *table, struct stack_memory *memory) {
    for (size_t i = 0; i < 2 * MIN(table->own_index.count, MAX_FUNCTIONS); i++) {
        uint64_t start = table->base + (uint64_t)table->own_index.items[i / 2].function;
        struct rule rule;
        if (!symbolic_step_rule(table, start + (i % 2 ? 9 : 0), &rule))
            continue;
        struct walk walk = {.memory = memory};
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            registers_set(&walk.registers, number, STACK + 8 * number);
        walk_step(&walk, &rule);
    }
    fde_table_free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct buffer image = made_up_elf(
        (struct made_up_section[]){{".eh_frame", data, size}, {".debug_frame", data, size}}, 2);
    int fd = elf_file_open_copy(image.items, image.count);
    struct stack_memory memory = {data, STACK, size};
    struct elf_file file;
    struct fde_table table;
    if (!elf_file_map(&file, fd))
        abort();
    fde_table_from_eh_frame(&table, &file);
    exercise_table(&table, &memory);
    fde_table_from_debug_frame(&table, fd);
    exercise_table(&table, &memory);
    elf_file_close(&file);
    close(fd);
    array_free(&image);
    return 0;
}
