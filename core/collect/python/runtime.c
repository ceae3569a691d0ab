#include "core/collect/python/runtime.h"

#include "core/base/text.h"
#include "core/collect/python/frames.h"
#include "core/collect/python/objects.h"

#include <stdio.h>

enum { FINAL_RELEASE = 0xf0, FIRST_WITH_DEBUG_OFFSETS = 13 };

static uint64_t address_of(const struct elf_file *file, const char *name) {
    struct symbol symbol;
    return symbol_table_find_export(file, name, &symbol) ? symbol.address : 0;
}

static uint64_t word_in(const struct elf_file *file, uint64_t address) {
    uint64_t word;
    elf_file_read(file, address, &word, sizeof word);
    return word;
}

/* _PyRuntime begins with a table of offsets for debuggers, whose own layout goes by the version. */
static bool take_debug_offsets(const struct elf_file *file, uint64_t table,
                               struct python_layout *layout) {
    bool is_13 = layout->minor == 13;
    const struct {
        uint16_t place, expected;
    } checks[] = {
        {40, layout->runtime.interpreters},          {is_13 ? 184 : 208, layout->thread.frame},
        {is_13 ? 192 : 216, layout->thread.id},      {is_13 ? 208 : 232, layout->thread.chunk},
        {is_13 ? 232 : 256, layout->frame.previous}, {is_13 ? 264 : 288, layout->frame.owner},
        {is_13 ? 280 : 320, PYTHON_CODE_FILE},       {is_13 ? 344 : 384, layout->code.bytecode},
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (word_in(file, table + checks[i].place) != checks[i].expected)
            return false;
    layout->interpreter.next = (uint16_t)word_in(file, table + 64);
    layout->interpreter.threads = (uint16_t)word_in(file, table + 72);
    layout->interpreter.modules = (uint16_t)word_in(file, table + (is_13 ? 88 : 96));
    layout->interpreter.gil = (uint16_t)word_in(file, table + (is_13 ? 112 : 120));
    return true;
}

/* Returns what is unusual about the build, as the words that go before its name; NULL for nothing.
 */
static const char *take_layout(const struct elf_file *file, uint64_t version,
                               struct python *python) {
    enum { FREE_THREADED_FLAG = 16 };
    const struct python_layout *layout = python_layout_of(version >> 16 & 0xff);
    if (version >> 24 != 3 || !layout)
        return "";
    if ((version & 0xff) != FINAL_RELEASE)
        return "a pre-release of ";
    python->layout = *layout;
    bool has_offsets = layout->minor >= FIRST_WITH_DEBUG_OFFSETS;
    if (has_offsets && word_in(file, python->runtime + FREE_THREADED_FLAG))
        return "free-threaded ";
    if (address_of(file, "_Py_NegativeRefcount"))
        return "a debug build of ";
    if (word_in(file, python->code_type + PYTHON_TYPE_BASIC_SIZE) != layout->code.bytecode ||
        (has_offsets && !take_debug_offsets(file, python->runtime, &python->layout)))
        return "an unusual build of ";
    return NULL;
}

/* A program that links libpython may hold a copy of a variable, and then all use that one. */
static uint64_t locate(const struct code_map *code, const struct mapping *own, const char *name) {
    array_each (mapping, &code->mappings) {
        const struct elf_file *file = mapping->binary ? &mapping->binary->file : NULL;
        if (file && address_of(file, name) && !address_of(file, "PyEval_EvalCode"))
            return mapping->bias + address_of(file, name);
    }
    return own->bias + address_of(&own->binary->file, name);
}

static struct interpreter *open_python(const struct code_map *code, const struct mapping *mapping) {
    const struct elf_file *file = &mapping->binary->file;
    if (!address_of(file, "PyEval_EvalCode") || !address_of(file, "PyCode_Type"))
        return NULL;
    struct python *python = memory_zeroed(1, sizeof *python);
    python->runtime = address_of(file, "_PyRuntime");
    python->code_type = address_of(file, "PyCode_Type");
    uint64_t version_at = address_of(file, "Py_Version");
    uint64_t version = version_at && python->runtime ? word_in(file, version_at) : 0;
    const char *oddity = take_layout(file, version, python);
    char number[32] = "3.10 or older";
    if (version)
        snprintf(number, sizeof number, "%u.%u", (uint8_t)(version >> 24),
                 (uint8_t)(version >> 16));
    if (oddity)
        snprintf(python->base.refusal, sizeof python->base.refusal,
                 "This is %sPython %s, so stacks have only native frames. Python functions are "
                 "shown for the standard builds of CPython 3.11 to 3.14.",
                 oddity, number);
    python->runtime = locate(code, mapping, "_PyRuntime");
    python->code_type = locate(code, mapping, "PyCode_Type");
    python->base.plan = python_plan(python);
    struct symbol loop = {0};
    symbol_table_find_export(file, "_PyEval_EvalFrameDefault", &loop);
    python->base.loop_start = loop.address;
    python->base.loop_size = loop.size;
    return &python->base;
}

static bool is_likely_file(const char *name) {
    return text_starts_with(name, "python") || text_starts_with(name, "libpython");
}

const struct interpreter_kind python_kind = {
    .name = "Python",
    .threading = &python_threading,
    .is_likely_file = is_likely_file,
    .open = open_python,
    .describe = python_describe_code,
    .list_threads = python_list_thread_states,
    .is_return = python_is_return,
};
