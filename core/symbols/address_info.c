/* Works out, once for each address of a binary, its frame and its rule for unwinding. */
#include "core/base/text.h"
#include "core/elf/overloads.h"
#include "core/symbols/binaries.h"

#include <inttypes.h>

/* Sorting more symbols than this would hold up sampling, so they are left to the debug worker. */
enum { MAX_SYMBOLS_AT_ONCE = 200000 };

static void add_module(struct model *model, struct binary *binary) {
    struct module module = {.path = names_intern(&model->names, binary->path),
                            .build_id = names_intern(&model->names, binary->file.build_id)};
    array_each (segment, &binary->file.segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (!module.limit) {
            module.start = segment->p_vaddr;
            module.offset = segment->p_offset;
        }
        module.limit = segment->p_vaddr + segment->p_memsz;
    }
    binary->module = frames_add_module(&model->frames, module);
}

void binary_load_tables(struct binary *binary) {
    if (binary->has_tables)
        return;
    const struct elf_file *file = &binary->file;
    bool is_large = symbol_table_count(file) > MAX_SYMBOLS_AT_ONCE;
    binary->has_tables = true;
    if (!is_large)
        symbol_table_add(&binary->symbols, file);
    rule_finder_open(&binary->rules, file, binary->fd,
                     binary->debug.is_verified ? binary->debug.fd : -1);
    binary->has_debug_info = is_large || binary->debug.fd >= 0 ||
                             elf_file_section(file, ".debug_line").bytes ||
                             elf_file_section(file, ".zdebug_line").bytes ||
                             elf_file_section(file, ".gnu_debugdata").bytes ||
                             (file->build_id[0] && debug_file_may_download());
}

static uint32_t intern_rule(struct binaries *binaries, const struct rule *rule) {
    if (rule->kind == RULE_NONE)
        return RULE_MISSING;
    uint64_t key = map_hash(rule, sizeof *rule);
    for (uint64_t position; (position = map_get(&binaries->rule_positions, key)); key++)
        if (rule_equals(&binaries->rules.items[position], rule))
            return (uint32_t)position;
    map_set(&binaries->rule_positions, key, binaries->rules.count);
    array_push(&binaries->rules, *rule);
    return (uint32_t)binaries->rules.count - 1;
}

/* All these waits end in the futex system call, so only the function's name tells them apart. */
static enum thread_state wait_state_of(const char *function) {
    static const struct {
        enum thread_state state;
        const char *parts[5]; /* Of the name; NULL after the last. */
    } waits[] = {
        {STATE_COND_WAIT, {"pthread_cond_", "cnd_", "Condvar::wait", "Condvar>::wait"}},
        {WAIT_FOR_RWLOCK, {"pthread_rwlock_"}},
        {STATE_LOCK, {"pthread_mutex_", "lll_lock_wait"}},
        {STATE_LOCK, {"::lock_contended", "::read_contended", "::write_contended"}},
        {STATE_SEMAPHORE, {"sem_wait", "sem_timedwait", "sem_clockwait"}},
        {STATE_BARRIER, {"pthread_barrier_wait"}},
        {STATE_JOIN, {"pthread_join", "join_np", "pthread_clockjoin", "thrd_join"}},
    };
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        for (const char *const *part = waits[i].parts; *part; part++)
            if (strstr(function, *part))
                return waits[i].state;
    return STATE_UNKNOWN;
}

/* Without debug information all of a function is one frame, which keeps the stacks few. */
static frame_id frame_at(struct binaries *binaries, struct binary *binary, uint64_t address,
                         uint64_t start, const char *name, bool has_line) {
    struct model *model = binaries->model;
    uint64_t place = binary->has_debug_info || !start ? address : start;
    uint64_t key = has_line || !binary->has_debug_info ? place : ~place;
    frame_id frame = (frame_id)map_get(&binary->frames, key);
    if (frame)
        return frame;
    if (!binary->module)
        add_module(model, binary);
    frame = frames_add(&model->frames, binary->module, place,
                       &(struct source_line){.function = names_intern(&model->names, name)}, 1);
    if (frame)
        map_set(&binary->frames, key, frame);
    /* Only the worker has the time to look for overloads. */
    const struct symbol *symbol = symbol_table_find(&binary->symbols, address, start);
    if (frame && (binary->has_debug_info || (symbol && overloads_are_told_apart(symbol->name))))
        array_push(&binaries->debug_requests,
                   (struct debug_request){address, start, binary->number, frame,
                                          .wants_name_only = !has_line});
    return frame;
}

static void format_name(const struct binary *binary, const struct symbol *symbol, uint64_t start,
                        struct buffer *name) {
    if (symbol)
        symbol_format(symbol, name);
    else if (start)
        buffer_format(name, "%s+0x%" PRIx64, text_basename(binary->path), start);
    else
        buffer_format(name, "[%s]", text_basename(binary->path));
}

frame_id binary_function_frame(struct binaries *binaries, struct binary *binary, uint64_t start) {
    struct buffer name = {0};
    format_name(binary, symbol_table_find(&binary->symbols, start, start), start, &name);
    frame_id frame = frame_at(binaries, binary, start, start, name.items, false);
    array_free(&name);
    return frame;
}

/* `start` comes as the unwind data has it, and leaves as the symbol does. */
static const struct symbol *find_symbol(struct binary *binary, uint64_t address, uint64_t *start) {
    const struct symbol *symbol = symbol_table_find(&binary->symbols, address, *start);
    if (symbol)
        *start = symbol->address;
    return symbol;
}

const struct symbol *binary_function(struct binary *binary, uint64_t address, uint64_t *start) {
    *start = symbolic_step_function_start(&binary->rules.eh_frame, address);
    return find_symbol(binary, address, start);
}

/* glibc's waits on a semaphore each jump to a local function of their own, which has no symbol. */
static const struct symbol *wait_that_jumps_to(struct binary *binary, uint64_t start) {
    enum { MAX_WAIT_BYTES = 512 };
    static const char *const waits[] = {"sem_wait", "sem_timedwait", "sem_clockwait"};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        uint64_t address, target;
        const struct symbol *wait = symbol_table_exports(&binary->file, waits[i], &address)
                                        ? symbol_table_find(&binary->symbols, address, address)
                                        : NULL;
        const uint8_t *code = wait && wait->size <= MAX_WAIT_BYTES
                                  ? elf_file_at(&binary->file, wait->address, wait->size)
                                  : NULL;
        for (size_t at = 0; code && at < wait->size; at++)
            if (cpu_jump_at(code + at, wait->size - at, wait->address + at, &target) ==
                    CALL_DIRECT &&
                target == start)
                return wait;
    }
    return NULL;
}

/* glibc before 2.34 has its release in its files' names, and musl is its own loader. */
static bool is_libc(const char *file) {
    return text_starts_with(file, "libc.so") || text_starts_with(file, "libc-2.") ||
           text_starts_with(file, "libpthread") || text_starts_with(file, "ld-musl-");
}

/* Before Go 1.17 its unwind data gave a goroutine's root a caller, and musl has none to say. */
static bool is_unmarked_root(const struct binary *binary, const struct symbol *symbol,
                             uint64_t address, enum rule_kind kind) {
    const char *name = symbol ? symbol->name : "";
    if (strcmp(name, "runtime.goexit") == 0)
        return true;
    bool may_be_musls = symbol ? !strcmp(name, "start") || !strcmp(name, "start_c11") ||
                                     !strcmp(name, "libc_start_main_stage2")
                               : is_libc(text_basename(binary->path));
    return kind == RULE_NONE && may_be_musls &&
           rule_finder_may_start_thread(&binary->rules, address);
}

union address_info binary_resolve_address(struct binaries *binaries, struct binary *binary,
                                          uint64_t address) {
    binary_load_tables(binary);
    struct rule rule;
    rule_finder_find(&binary->rules, address, &rule);
    /* The walk took 1 off the return address, but no call precedes a trampoline. */
    uint64_t named =
        rule.kind == RULE_SIGNAL || rule.kind == RULE_TRAMPOLINE ? address + 1 : address;
    uint64_t start = symbolic_step_function_start(&binary->rules.eh_frame, named);
    bool has_unwind_data = start;
    const struct symbol *symbol = find_symbol(binary, named, &start);
    if (!symbol && start)
        symbol = wait_that_jumps_to(binary, start);
    /* lld gives its stubs no unwind data. */
    if (rule.kind == RULE_NONE && symbol && symbol->is_stub)
        rule = rule_on_entry;
    if (is_unmarked_root(binary, symbol, address, rule.kind))
        rule = (struct rule){.kind = RULE_ROOT};
    struct buffer name = {0};
    format_name(binary, symbol, start, &name);

    union address_info info = {.is_known = true, .rule = intern_rule(binaries, &rule) & INT32_MAX};
    info.has_unwind_data = has_unwind_data;
    info.wait = wait_state_of(name.items) & 0x3f;
    info.is_libc_helper =
        symbol ? !!strstr(symbol->name, "syscall_cancel") : is_libc(text_basename(binary->path));
    if (!binary->is_probes)
        info.frame = frame_at(binaries, binary, named, start, name.items, true) & 0xffffff;
    array_free(&name);
    if (binary->address_infos.count >= FRAMES_MAX)
        map_clear(&binary->address_infos);
    map_set(&binary->address_infos, address, info.word);
    return info;
}
