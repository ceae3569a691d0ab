#include "core/unwind/call_site.h"

enum { LOWEST_CODE_ADDRESS = 0x10000 };

struct callee call_site_callee(struct binary *binary, uint64_t bias, uint64_t pc) {
    uint64_t start = rule_finder_function_start(&binary->rules, pc - bias);
    const struct symbol *symbol = symbol_table_find(&binary->symbols, pc - bias, start);
    if (symbol)
        return (struct callee){symbol->address + bias, symbol->name};
    return (struct callee){start ? start + bias : 0};
}

/* Most words are no address of code, and must not each have the process's maps read again. */
static const struct mapping *known_mapping(struct code_map *code, uint64_t address,
                                           uint32_t epoch) {
    __typeof__(code->find_mappings) find_mappings = code->find_mappings;
    code->find_mappings = NULL;
    const struct mapping *mapping = code_map_find(code, address, epoch);
    code->find_mappings = find_mappings;
    return mapping;
}

static enum evidence weigh_import(const struct binary *caller, uint64_t slot,
                                  const struct callee *callee) {
    const char *import = symbol_table_import(&caller->symbols, slot);
    if (!import || !callee->symbol)
        return EVIDENCE_MAY_CALL;
    size_t length = strcspn(callee->symbol, "@");
    return strncmp(import, callee->symbol, length) == 0 && !import[length] ? EVIDENCE_CALLS
                                                                           : EVIDENCE_CALLS_OTHER;
}

enum evidence call_site_weigh(struct code_map *code, uint32_t epoch, uint64_t address,
                              const struct callee *callee) {
    const struct mapping *mapping =
        address < LOWEST_CODE_ADDRESS ? NULL : known_mapping(code, address - 1, epoch);
    if (!mapping || !mapping->binary)
        return mapping ? EVIDENCE_MAY_CALL : EVIDENCE_NO_CALL;
    struct binary *caller = mapping->binary;
    uint64_t within = address - mapping->bias, target = 0;
    uint8_t call[CALL_MAX_BYTES], stub[STUB_MAX_BYTES];
    if (!elf_file_read(&caller->file, within - sizeof call, call, sizeof call))
        return EVIDENCE_NO_CALL;
    enum call_kind kind = cpu_call_before(call, within, &target);
    if (kind == CALL_NONE) {
        /* A signal handler returns to a trampoline that no call precedes. */
        uint32_t rule = binary_site(code->binaries, caller, within - 1).rule;
        enum rule_kind returns_to = code->binaries->rules.items[rule].kind;
        return returns_to == RULE_SIGNAL || returns_to == RULE_TRAMPOLINE ? EVIDENCE_MAY_CALL
                                                                          : EVIDENCE_NO_CALL;
    }
    binary_study(caller);
    if (kind != CALL_DIRECT)
        return weigh_import(caller, target, callee);
    if (target + mapping->bias == callee->address)
        return EVIDENCE_CALLS;
    elf_file_read(&caller->file, target, stub, sizeof stub);
    uint64_t slot = cpu_stub_slot(stub, sizeof stub, target);
    return slot ? weigh_import(caller, slot, callee) : EVIDENCE_CALLS_OTHER;
}
