/* Works out, once for each address of a binary, its frame and its rule for unwinding. */
#include "core/base/text.h"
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

void binary_study(struct binary *binary) {
    if (binary->is_studied)
        return;
    const struct elf_file *file = &binary->file;
    bool is_large = symbol_table_cost(file) > MAX_SYMBOLS_AT_ONCE;
    binary->is_studied = true;
    if (!is_large)
        symbol_table_add(&binary->symbols, file);
    rule_finder_open(&binary->rules, file, binary->fd,
                     binary->debug.is_proven ? binary->debug.fd : -1);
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

/* Every kind of wait in libc, and in Rust's and C++'s libraries, ends in the same system call. */
static enum thread_state wait_meant_by(const char *function) {
    static const struct {
        const char *part;
        enum thread_state state;
    } meanings[] = {
        {"pthread_cond_", STATE_COND_WAIT},
        {"cnd_", STATE_COND_WAIT},
        {"Condvar::wait", STATE_COND_WAIT},
        {"pthread_mutex_", STATE_LOCK},
        {"pthread_rwlock_", WAIT_FOR_RWLOCK},
        {"lll_lock_wait", STATE_LOCK},
        {"::lock_contended", STATE_LOCK},
        {"::read_contended", STATE_LOCK},
        {"::write_contended", STATE_LOCK},
        {"sem_wait", STATE_SEMAPHORE},
        {"sem_timedwait", STATE_SEMAPHORE},
        {"sem_clockwait", STATE_SEMAPHORE},
        {"pthread_barrier_wait", STATE_BARRIER},
        {"pthread_join", STATE_JOIN},
        {"join_np", STATE_JOIN},
        {"pthread_clockjoin", STATE_JOIN},
        {"thrd_join", STATE_JOIN},
    };
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strstr(function, meanings[i].part))
            return meanings[i].state;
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
    if (frame && binary->has_debug_info)
        array_push(&binaries->questions,
                   (struct debug_question){address, start, binary->number, frame,
                                           .wants_name_only = !has_line});
    return frame;
}

static void spell(const struct binary *binary, const struct symbol *symbol, uint64_t start,
                  struct buffer *name) {
    if (symbol)
        symbol_spell(symbol, name);
    else if (start)
        buffer_format(name, "%s+0x%" PRIx64, text_basename(binary->path), start);
    else
        buffer_format(name, "[%s]", text_basename(binary->path));
}

frame_id binary_function_frame(struct binaries *binaries, struct binary *binary, uint64_t start) {
    struct buffer name = {0};
    binary_study(binary);
    spell(binary, symbol_table_find(&binary->symbols, start, start), start, &name);
    frame_id frame = frame_at(binaries, binary, start, start, name.items, false);
    array_free(&name);
    return frame;
}

struct site binary_study_site(struct binaries *binaries, struct binary *binary, uint64_t address) {
    binary_study(binary);
    struct rule rule;
    rule_finder_find(&binary->rules, address, &rule);
    /* The address of a frame that returns into a trampoline is the byte before it. */
    uint64_t named =
        rule.kind == RULE_SIGNAL || rule.kind == RULE_TRAMPOLINE ? address + 1 : address;
    uint64_t start = rule_finder_function_start(&binary->rules, named);
    const struct symbol *symbol = symbol_table_find(&binary->symbols, named, start);
    /* lld gives its stubs no unwind data. */
    if (rule.kind == RULE_NONE && symbol && symbol->is_stub)
        rule = rule_on_entry;
    struct buffer name = {0};
    spell(binary, symbol, start, &name);

    struct site site = {.is_known = true, .rule = intern_rule(binaries, &rule)};
    site.wait = wait_meant_by(name.items) & 0x7f;
    if (!binary->is_ours)
        site.frame =
            frame_at(binaries, binary, named, symbol ? symbol->address : start, name.items, true) &
            0xffffff;
    array_free(&name);
    uint64_t known;
    memcpy(&known, &site, sizeof known);
    if (binary->sites.count >= FRAMES_MAX)
        map_clear(&binary->sites);
    map_set(&binary->sites, address, known);
    return site;
}
