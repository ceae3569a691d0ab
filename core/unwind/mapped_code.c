#include "core/unwind/mapped_code.h"

enum { LOWEST_CODE_ADDRESS = 0x10000 };

static const struct rule *rule_at(void *context, uint64_t address) {
    const struct mapped_code *code = context;
    struct binaries *binaries = code->map->binaries;
    const struct mapping *mapping = code_map_find(code->map, address, code->epoch);
    uint32_t rule = RULE_MISSING;
    if (mapping && mapping->binary)
        rule = binary_address_info(binaries, mapping->binary, address - mapping->bias).rule;
    return mapping ? &binaries->rules.items[rule] : NULL;
}

static bool function_at(void *context, uint64_t address, struct callee *function) {
    const struct mapped_code *code = context;
    const struct mapping *mapping = code_map_find(code->map, address, code->epoch);
    if (!mapping || !mapping->binary)
        return false;
    uint64_t start;
    const struct symbol *symbol = binary_function(mapping->binary, address - mapping->bias, &start);
    const struct elf_file *file = &mapping->binary->file;
    const uint8_t *bytes = elf_file_at(file, start, 1);
    *function =
        (struct callee){symbol || start ? start + mapping->bias : 0, symbol ? symbol->name : NULL,
                        bytes, bytes ? (size_t)(file->bytes + file->size - bytes) : 0};
    return true;
}

static enum call_match match_import(const struct binary *caller, uint64_t slot,
                                    const struct callee *callee) {
    const char *import = symbol_table_import(&caller->symbols, slot);
    if (!import || !callee->symbol)
        return MATCH_MAY_CALL;
    size_t length = strcspn(callee->symbol, "@");
    return strncmp(import, callee->symbol, length) == 0 && !import[length] ? MATCH_CALLS
                                                                           : MATCH_CALLS_OTHER;
}

static enum call_match match_call(void *context, uint64_t address, const struct callee *callee) {
    const struct mapped_code *code = context;
    address = cpu_strip_signature(address);
    /* Most words of a stack point at no code, and must not each cause a read of the mappings. */
    const struct mapping *mapping =
        address < LOWEST_CODE_ADDRESS ? NULL : code_map_known(code->map, address - 1, code->epoch);
    if (!mapping || !mapping->binary)
        return mapping ? MATCH_MAY_CALL : MATCH_NO_CALL;
    struct binary *caller = mapping->binary;
    uint64_t within = address - mapping->bias, target = 0;
    uint8_t call[CALL_MAX_BYTES], stub[STUB_MAX_BYTES];
    if (!elf_file_read(&caller->file, within - sizeof call, call, sizeof call))
        return MATCH_NO_CALL;
    enum call_kind kind = cpu_call_before(call, within, &target);
    if (kind == CALL_NONE) {
        /* A signal handler returns to a trampoline that no call precedes. */
        enum rule_kind returns_to = rule_at(context, address - 1)->kind;
        return returns_to == RULE_SIGNAL || returns_to == RULE_TRAMPOLINE ? MATCH_MAY_CALL
                                                                          : MATCH_NO_CALL;
    }
    binary_load_tables(caller);
    if (kind != CALL_DIRECT)
        return match_import(caller, target, callee);
    if (target + mapping->bias == callee->address)
        return MATCH_CALLS;
    elf_file_read(&caller->file, target, stub, sizeof stub);
    uint64_t slot = cpu_stub_slot(stub, sizeof stub, target);
    return slot ? match_import(caller, slot, callee) : MATCH_CALLS_OTHER;
}

const struct walk_callbacks mapped_code_callbacks = {rule_at, function_at, match_call};
