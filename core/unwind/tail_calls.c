#include "core/unwind/tail_calls.h"

enum { MAX_FUNCTION_BYTES = 64 * 1024, MAX_CACHED_CALLS = 1 << 20 };

struct search {
    struct code_map *code;
    struct binary *probes;
};

/* Where a call or a jump leads. With neither a binary nor `is_hook`, that is not known. */
struct target {
    struct binary *binary;
    uint64_t address;
    bool is_hook;
};

/* The loader's choice among several definitions is not known here, so there must be only one. A
 * library that was loaded later cannot come before one that came with the program. */
static struct target find_definition(const struct search *search, struct binary *user,
                                     const char *name) {
    struct target found = {0};
    code_map_open_all(search->code);
    array_each (mapping, &search->code->mappings) {
        uint64_t address;
        if (!mapping->binary && mapping->is_permanent && mapping->path)
            return (struct target){0};
        if (!mapping->binary || mapping->binary == found.binary ||
            !symbol_table_exports(&mapping->binary->file, name, &address))
            continue;
        if (found.binary || !address || !(mapping->is_permanent || mapping->binary == user))
            return (struct target){0};
        found = (struct target){mapping->binary, address};
    }
    /* The probes patch the GOT slots of an allocator's functions, so the slot may be a hook's. */
    return found.binary && symbol_table_exports(&found.binary->file, "malloc", &(uint64_t){0})
               ? (struct target){0}
               : found;
}

static struct target through_got(const struct search *search, struct binary *binary,
                                 uint64_t slot) {
    const char *name = symbol_table_import(&binary->symbols, slot);
    if (!name)
        return (struct target){0};
    if (symbol_table_exports(&search->probes->file, name, &(uint64_t){0}))
        return (struct target){.is_hook = true};
    return find_definition(search, binary, name);
}

static const struct symbol *symbol_at(struct binary *binary, uint64_t address) {
    const struct symbol *symbol = symbol_table_find(&binary->symbols, address, address);
    return symbol && symbol->address == address ? symbol : NULL;
}

static struct target resolve(const struct search *search, struct binary *binary,
                             enum call_kind kind, uint64_t address) {
    if (kind == CALL_THROUGH_SLOT)
        return through_got(search, binary, address);
    if (kind != CALL_DIRECT || !elf_file_at(&binary->file, address, 1))
        return (struct target){0};
    const struct symbol *symbol = symbol_at(binary, address);
    uint8_t stub[STUB_MAX_BYTES];
    elf_file_read(&binary->file, address, stub, sizeof stub);
    uint64_t slot = cpu_stub_slot(stub, sizeof stub, address);
    /* Under -fno-plt, a function that only calls another looks just like a stub. */
    if (symbol_table_is_in_plt(&binary->file, address) || (slot && !symbol))
        return through_got(search, binary, slot);
    /* A thunk against Spectre stands for an indirect call. */
    bool is_function =
        symbol ? !strstr(symbol->name, "_indirect_thunk") && !strstr(symbol->name, "_retpoline_")
               : symbolic_step_function_start(&binary->rules.eh_frame, address) == address;
    return is_function ? (struct target){binary, address} : (struct target){0};
}

/* The one jump by which a function can have been left, if there is only one. Bytes of other
 * instructions may look like jumps, which can hide the answer but not change it. */
static bool find_only_exit(const struct search *search, struct target function, uint64_t *from,
                           struct target *to) {
    struct binary *binary = function.binary;
    const struct symbol *symbol = symbol_at(binary, function.address);
    size_t size = symbol && symbol->size <= MAX_FUNCTION_BYTES ? symbol->size : 0, exits = 0;
    const uint8_t *code = size ? elf_file_at(&binary->file, function.address, size) : NULL;
    for (size_t at = 0; code && at < size && exits < 2; at++) {
        uint64_t target = 0;
        enum call_kind kind = cpu_jump_at(code + at, size - at, function.address + at, &target);
        if (kind == CALL_NONE || (kind == CALL_DIRECT && (target - function.address < size ||
                                                          !elf_file_at(&binary->file, target, 1))))
            continue;
        exits++;
        *from = function.address + at;
        *to = resolve(search, binary, kind, target);
    }
    return exits == 1 && (to->binary || to->is_hook);
}

static struct target called_before(const struct search *search, struct binary *binary,
                                   uint64_t return_address) {
    uint8_t call[CALL_MAX_BYTES];
    uint64_t target = 0;
    elf_file_read(&binary->file, return_address - sizeof call, call, sizeof call);
    enum call_kind kind = cpu_call_before(call, return_address, &target);
    return resolve(search, binary, kind, target);
}

static void list_frames(const struct search *search, struct target function) {
    struct code_map *code = search->code;
    for (size_t count = 0; function.binary && count < TAIL_CALLS_MAX; count++) {
        struct target next = {0};
        uint64_t jump = 0;
        binary_load_tables(function.binary);
        bool knows_jump = find_only_exit(search, function, &jump, &next);
        frame_id frame =
            knows_jump ? binary_address_info(code->binaries, function.binary, jump).frame
                       : binary_function_frame(code->binaries, function.binary, function.address);
        if (frame)
            array_push(&code->tail_call_frames, frame);
        function = knows_jump ? next : (struct target){0};
    }
}

size_t tail_calls_before(struct code_map *code, uint32_t epoch, uint64_t return_address,
                         struct binary *probes, const frame_id **frames) {
    const struct mapping *mapping = code_map_find(code, return_address - 1, epoch);
    /* The index is emptied whenever a binary's mapping is removed. */
    uint64_t key = return_address ^ (mapping->is_permanent ? 0 : (uint64_t)epoch << ADDRESS_BITS);
    uint64_t run = map_get(&code->tail_call_index, key); /* Its start plus 1, and its length. */
    if (!run && code->tail_call_index.count < MAX_CACHED_CALLS) {
        struct search search = {code, probes};
        uint32_t start = (uint32_t)code->tail_call_frames.count;
        list_frames(&search,
                    called_before(&search, mapping->binary, return_address - mapping->bias));
        run = map_pair(start + 1, (uint32_t)code->tail_call_frames.count - start);
        map_set(&code->tail_call_index, key, run);
    }
    *frames = (uint32_t)run ? &code->tail_call_frames.items[(run >> 32) - 1] : NULL;
    return (uint32_t)run;
}
