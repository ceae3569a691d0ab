#include "core/cfi/eh_frame.h"

#include <libunwind.h>

/* libunwind exports this for remote unwinders, as perf uses it, but declares it nowhere. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t address,
                                       unw_dyn_info_t *table, unw_proc_info_t *info,
                                       int needs_unwind_info, void *context);

/* A label is a number in the top bits, with room below for offsets either way. Registers have the
 * first ones, and each place in memory that is read gets the next. */
enum { LABEL_SHIFT = 48, MAX_LOADS = 48, MAX_READS = 200000 };

struct term {
    uint64_t label;
    int64_t offset;
};

struct trial {
    const struct rule_finder *finder;
    uint64_t address;
    uint64_t
        noise; /* In the low bits, so that masks and products give answers that differ by it. */
    struct term loads[MAX_LOADS];
    size_t load_count, reads;
};

static uint64_t value_of(const struct trial *trial, uint64_t label) {
    return ((label + 1) << LABEL_SHIFT) + trial->noise * (label * label + 1);
}

static struct term term_of(const struct trial *trial, uint64_t value) {
    uint64_t label = ((value + (UINT64_C(1) << (LABEL_SHIFT - 1))) >> LABEL_SHIFT) - 1;
    return (struct term){label, (int64_t)(value - value_of(trial, label))};
}

static int read_word(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                     void *context) {
    struct trial *trial = context;
    const struct rule_finder *finder = trial->finder;
    struct term term = term_of(trial, address);
    if (writes || ++trial->reads > MAX_READS)
        return -UNW_EINVAL;
    if (term.label == UINT64_MAX) {
        uint64_t index = (address - EH_OWN_TABLE) / sizeof *value;
        if (index < finder->own_table.count)
            memcpy(value, &finder->own_table.items[index], sizeof *value);
        else if (!elf_file_read(finder->file, address, value, sizeof *value))
            elf_file_read(finder->file, address + 4, (char *)value + 4,
                          4); /* A segment may start mid-word. */
        return 0;
    }
    size_t load = 0;
    while (load < trial->load_count &&
           (trial->loads[load].label != term.label || trial->loads[load].offset != term.offset))
        load++;
    if (load == MAX_LOADS)
        return -UNW_EINVAL;
    trial->loads[load] = term;
    trial->load_count += load == trial->load_count;
    *value = value_of(trial, REGISTER_COUNT + load);
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
                         void *context) {
    const struct trial *trial = context;
    if (writes || number < 0 || number >= REGISTER_COUNT)
        return -UNW_EBADREG;
    *value = number == REGISTER_PC ? trial->address : value_of(trial, (uint64_t)number);
    return 0;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int needs_unwind_info, void *context) {
    const struct rule_finder *finder = ((const struct trial *)context)->finder;
    unw_dyn_info_t table = {
        .end_ip = EH_OWN_TABLE,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = finder->table_base,
                  .table_data = finder->table,
                  .table_len = finder->table_count},
    };
    if (address >= EH_OWN_TABLE || !finder->table_count)
        return -UNW_ENOINFO;
    return UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, info, needs_unwind_info,
                                              context);
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *context) {}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *context) {
    return -UNW_ENOINFO;
}

static int no_float_register(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
                             int writes, void *context) {
    return -UNW_EBADREG;
}

static unw_addr_space_t address_space(void) {
    static unw_addr_space_t space;
    static unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_procedure,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = read_word,
        .access_reg = read_register,
        .access_fpreg = no_float_register,
    };
    if (!space && (space = unw_create_addr_space(&accessors, 0)))
        unw_set_caching_policy(space, UNW_CACHE_NONE);
    return space;
}

uint64_t eh_frame_function_start(const struct rule_finder *finder, uint64_t address) {
    unw_proc_info_t info = {0};
    struct trial trial = {.finder = finder};
    return find_procedure(address_space(), address, &info, 0, &trial) == 0 ? info.start_ip : 0;
}

static bool fits(int64_t offset) {
    return offset > INT32_MIN / 2 && offset < INT32_MAX / 2;
}

/* A value is a register plus an offset, or is loaded from one, or from the CFA plus an offset. */
static bool express(const struct trial *trial, struct term value, struct term cfa,
                    struct rule_step *step) {
    step->loads = value.label >= REGISTER_COUNT;
    if (step->loads && (value.offset || value.label - REGISTER_COUNT >= trial->load_count))
        return false;
    struct term place = step->loads ? trial->loads[value.label - REGISTER_COUNT] : value;
    bool is_from_cfa = place.label == cfa.label;
    if (!fits(place.offset) || (!is_from_cfa && place.label >= REGISTER_PC))
        return false;
    step->base = is_from_cfa ? BASE_CFA : (uint8_t)place.label;
    step->offset = (int32_t)(place.offset - (is_from_cfa ? cfa.offset : 0));
    return true;
}

static bool express_cfa(const struct trial *trial, struct term cfa, struct rule *rule) {
    bool loads = cfa.label >= REGISTER_COUNT;
    rule->cfa_adjustment = loads && fits(cfa.offset) ? (int32_t)cfa.offset : 0;
    return fits(cfa.offset) && express(trial, (struct term){cfa.label, loads ? 0 : cfa.offset},
                                       (struct term){.label = UINT64_MAX - 1}, &rule->cfa);
}

static bool try_step(struct trial *trial, struct rule *rule) {
    unw_cursor_t cursor;
    unw_word_t value;
    *rule = (struct rule){.kind = RULE_ROOT};
    int result = unw_init_remote(&cursor, address_space(), trial) == 0 ? unw_step(&cursor) : -1;
    if (result <= 0)
        return result == 0;
    if (unw_get_reg(&cursor, REGISTER_STACK, &value) != 0)
        return false;
    struct term cfa = term_of(trial, value);
    if (!express_cfa(trial, cfa, rule))
        return false;
    uint32_t restored = 0;
    for (uint8_t number = 0; number < (uint8_t)REGISTER_COUNT; number++) {
        struct rule_step step = {.target = number};
        if (number == REGISTER_STACK || unw_get_reg(&cursor, number, &value) != 0)
            continue;
        if (value == value_of(trial, number)) {
            rule->unchanged |= 1u << number & REGISTERS_PRESERVED;
        } else if (express(trial, term_of(trial, value), cfa, &step)) {
            rule->steps[rule->step_count++] = step;
            restored |= 1u << number;
        }
    }
    /* Only a signal frame gives back even the first scratch register. */
    rule->kind = restored & 1 ? RULE_SIGNAL : RULE_CALL;
    return restored & 1u << REGISTER_PC;
}

bool eh_frame_find_rule(const struct rule_finder *finder, uint64_t address, struct rule *rule) {
    /* Without unwind data libunwind would guess at a frame pointer. */
    if (!eh_frame_function_start(finder, address))
        return false;
    struct rule again;
    return try_step(&(struct trial){finder, address, .noise = 0x40}, rule) &&
           try_step(&(struct trial){finder, address, .noise = 0x1238}, &again) &&
           rule_equals(rule, &again);
}
