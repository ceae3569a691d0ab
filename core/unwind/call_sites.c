#include "core/unwind/call_sites.h"

#include "core/base/numbers.h"

enum {
    MAX_FUNCTIONS = 16,
    MAX_CODE_BYTES = 128 << 20, /* Reading more would hold up sampling. */
    MAX_SITES_OF_A_BINARY = 1 << 18,
};

struct function {
    struct binary *binary;
    uint64_t start;
};

/* The ways by which the code of `user` can reach a function. */
struct entrances {
    struct binary *user;
    struct map addresses, slots;
    bool takes_pointers;
};

static bool is_named(struct function function, const char *name) {
    uint64_t address;
    return symbol_table_exports(&function.binary->file, name, &address) &&
           address == function.start;
}

/* NULL for a function that is not exported. */
static const char *exported_name(struct function function) {
    const struct symbol *symbol =
        symbol_table_find(&function.binary->symbols, function.start, function.start);
    return symbol && is_named(function, symbol->name) ? symbol->name : NULL;
}

static void find_imports(struct function function, struct entrances *entrances) {
    const struct symbol_table *symbols = &entrances->user->symbols;
    const struct map *imports = &symbols->imports;
    for (const struct map_slot *slot = imports->slots; slot < imports->slots + imports->capacity;
         slot++)
        if (slot->value && is_named(function, (const char *)(uintptr_t)slot->value))
            map_set(&entrances->slots, slot->key, true);
    if (!entrances->slots.count)
        return;
    array_each (symbol, &symbols->functions)
        if (symbol->is_stub && is_named(function, symbol->name))
            map_set(&entrances->addresses, symbol->address, true);
}

static bool enters(const struct entrances *entrances, enum call_kind kind, uint64_t target) {
    if (kind == CALL_DIRECT)
        return map_get(&entrances->addresses, target);
    if (kind == CALL_THROUGH_SLOT && symbol_table_import(&entrances->user->symbols, target))
        return map_get(&entrances->slots, target);
    return kind != CALL_NONE && entrances->takes_pointers;
}

static void scan_segment(const struct entrances *entrances, const Elf64_Phdr *segment) {
    struct binary *user = entrances->user;
    size_t size = MIN(segment->p_filesz, MAX_CODE_BYTES);
    const uint8_t *code = elf_file_at(&user->file, segment->p_vaddr, size);
    for (size_t at = 0; code && at < size && user->call_sites.count < MAX_SITES_OF_A_BINARY;
         at += INSTRUCTION_ALIGNMENT) {
        uint64_t address = segment->p_vaddr + at, target = 0;
        enum call_kind kind = at < CALL_MAX_BYTES
                                  ? CALL_NONE
                                  : cpu_call_before(code + at - CALL_MAX_BYTES, address, &target);
        if (kind != CALL_NONE && enters(entrances, kind, target))
            array_push(&user->call_sites, (struct call_site_entry){address});
        if (cpu_jump_at(code + at, size - at, address, &target) == CALL_DIRECT &&
            map_get(&entrances->addresses, target)) {
            binary_function(user, address, &target);
            array_push(&user->call_sites, (struct call_site_entry){target, .is_jump = true});
        }
    }
}

/* Its address is in its own binary's data or relocations, or the code there makes it. */
static bool is_pointed_to_at_home(struct function function) {
    const struct elf_file *file = &function.binary->file;
    array_each (segment, &file->segments) {
        size_t size = segment->p_type == PT_LOAD ? MIN(segment->p_filesz, MAX_CODE_BYTES) : 0;
        const uint8_t *bytes = elf_file_at(file, segment->p_vaddr, size);
        if (bytes && memmem(bytes, size, &function.start, sizeof function.start))
            return true;
        for (size_t at = CALL_MAX_BYTES; bytes && (segment->p_flags & PF_X) && at < size;
             at += INSTRUCTION_ALIGNMENT)
            if (cpu_points_before(bytes + at - CALL_MAX_BYTES, segment->p_vaddr + at,
                                  function.start))
                return true;
    }
    return false;
}

static bool points_to(struct binary *user, struct function function) {
    const char *name = exported_name(function);
    if (!name)
        return user == function.binary && is_pointed_to_at_home(function);
    array_each (import, &user->symbols.pointed_to)
        if (!user->is_probes && strcmp(*import, name) == 0)
            return true;
    return false;
}

static void scan(struct function function, struct binary *user) {
    struct entrances entrances = {user};
    const char *name = exported_name(function);
    if (user == function.binary)
        map_set(&entrances.addresses, function.start, true);
    if (name) {
        binary_load_tables(user);
        find_imports(function, &entrances);
        /* A hook calls the real function through a pointer. */
        entrances.takes_pointers =
            user->is_probes && symbol_table_exports(&user->file, name, &(uint64_t){0});
    }
    if (entrances.addresses.count || entrances.slots.count || entrances.takes_pointers)
        array_each (segment, &user->file.segments)
            if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
                scan_segment(&entrances, segment);
    if (points_to(user, function))
        array_push(&user->call_sites, (struct call_site_entry){.is_pointer = true});
    map_free(&entrances.addresses);
    map_free(&entrances.slots);
}

/* Returns how many of the user's `call_sites`, from `first` on, are the function's. */
static size_t find_run(struct function function, struct binary *user, size_t *first) {
    uint64_t key = (uint64_t)function.binary->number << 40 ^ function.start;
    uint64_t run = map_get(&user->call_site_runs, key); /* Its start plus 1, and its length. */
    if (!run) {
        uint32_t start = (uint32_t)user->call_sites.count;
        scan(function, user);
        run = map_pair(start + 1, (uint32_t)user->call_sites.count - start);
        map_set(&user->call_site_runs, key, run);
    }
    *first = (run >> 32) - 1;
    return (uint32_t)run;
}

/* Without unwind data a function may have no symbol either. It begins where a call last leads. */
static uint64_t start_by_calls(struct binary *binary, uint64_t address, uint64_t start) {
    uint64_t key = UINT64_C(1) << 63 | address, known = map_get(&binary->call_site_runs, key);
    if (known)
        return known - 1;
    array_each (segment, &binary->file.segments) {
        size_t size = MIN(segment->p_filesz, MAX_CODE_BYTES);
        const uint8_t *code = segment->p_type == PT_LOAD && address - segment->p_vaddr < size
                                  ? elf_file_at(&binary->file, segment->p_vaddr, size)
                                  : NULL;
        for (uint64_t at = CALL_MAX_BYTES, target; code && at < size; at += INSTRUCTION_ALIGNMENT)
            if (cpu_call_before(code + at - CALL_MAX_BYTES, segment->p_vaddr + at, &target) ==
                    CALL_DIRECT &&
                target <= address)
                start = MAX(start, target);
    }
    map_set(&binary->call_site_runs, key, start + 1);
    return start;
}

struct listing {
    struct function functions[MAX_FUNCTIONS];
    size_t function_count, count;
    uint64_t *return_addresses;
    const struct registers *registers;
    bool is_pointed_to;
};

static bool asks_for_other_call(struct function function, const struct binary *user, uint64_t site,
                                const struct registers *registers) {
    const struct elf_file *file = &function.binary->file;
    const uint8_t *code = elf_file_at(file, function.start, 1),
                  *call = elf_file_at(&user->file, site - CALL_MAX_BYTES, CALL_MAX_BYTES);
    return code && call &&
           cpu_asks_for_other_call(file->bytes, file->size, (size_t)(code - file->bytes), call,
                                   registers);
}

/* These two are false where there is no room. */
static bool add_function(struct listing *listing, struct function function) {
    for (size_t i = 0; i < listing->function_count; i++)
        if (listing->functions[i].binary == function.binary &&
            listing->functions[i].start == function.start)
            return true;
    if (listing->function_count == MAX_FUNCTIONS)
        return false;
    listing->functions[listing->function_count++] = function;
    return true;
}

static bool add_sites(struct listing *listing, struct function function,
                      const struct mapping *mapping) {
    struct binary *user = mapping->binary;
    size_t first, count = find_run(function, user, &first);
    for (size_t i = first; i < first + count; i++) {
        struct call_site_entry site = user->call_sites.items[i];
        uint64_t address = site.address + mapping->bias;
        if (site.is_jump && site.address &&
            !add_function(listing, (struct function){user, site.address}))
            return false;
        listing->is_pointed_to |= site.is_pointer;
        if (site.is_jump || site.is_pointer ||
            address - 1 - mapping->start >= mapping->limit - mapping->start ||
            asks_for_other_call(function, user, site.address, listing->registers))
            continue;
        if (listing->count == CALL_SITES_MAX)
            return false;
        listing->return_addresses[listing->count++] = address;
    }
    return user->call_sites.count < MAX_SITES_OF_A_BINARY;
}

struct link_candidates call_sites_of(const struct mapped_code *code, uint64_t address,
                                     const struct registers *registers,
                                     uint64_t room[CALL_SITES_MAX]) {
    const struct mapping *home = code_map_find(code->map, address, code->epoch);
    struct listing listing = {
        {{home->binary}}, 1, .return_addresses = room, .registers = registers};
    bool is_complete = true;
    uint64_t within = address - home->bias, *start = &listing.functions[0].start;
    binary_function(home->binary, within, start);
    if (!binary_address_info(code->map->binaries, home->binary, within).has_unwind_data)
        *start = start_by_calls(home->binary, within, *start);
    for (size_t i = 0; i < listing.function_count && listing.functions[i].start; i++) {
        struct function function = listing.functions[i];
        bool is_exported = exported_name(function);
        is_complete &= !is_exported;
        if (is_exported)
            code_map_open_all(code->map);
        array_each (mapping, &code->map->mappings)
            if (mapping->binary && (is_exported || mapping->binary == function.binary) &&
                mapping_holds(mapping, mapping->start, code->epoch) &&
                !add_sites(&listing, function, mapping))
                return (struct link_candidates){0};
    }
    return (struct link_candidates){room, listing.count, is_complete, listing.is_pointed_to};
}
