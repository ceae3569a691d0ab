#include "core/cfi/symbolic_step.h"

#include <dwarf.h>
#include <libunwind.h>
#include <setjmp.h>
#include <signal.h>

/* libunwind exports this for remote unwinders, as perf uses it, but declares it nowhere. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t address,
                                       unw_dyn_info_t *table, unw_proc_info_t *info,
                                       int needs_unwind_info, void *context);

/* The start of what that function leaves in `unwind_info`. */
struct instruction_ranges {
    unw_word_t cie_start, cie_limit, fde_start, fde_limit;
};

/* A symbolic value is a variable's number in the top bits, plus an offset of either sign. The
 * registers are the first variables, and each word of stack that is read becomes the next. Plain
 * addresses have no top bits, and so come out as NO_VARIABLE. */
enum { VARIABLE_SHIFT = 48, MAX_LOADS = 48, MAX_READS = 200000, MAX_SIGNINGS = 256 };
#define NO_VARIABLE UINT64_MAX

struct term {
    uint64_t variable;
    int64_t offset;
};

struct trial {
    const struct fde_table *table;
    uint64_t address;
    uint64_t noise; /* Two trials with different noise disagree if a value is masked or scaled. */
    struct term loads[MAX_LOADS];
    size_t load_count, reads;
    bool has_fde, has_guessed;
    /* libunwind 1.6 gives up at these instructions, and the walk strips every signature anyway. */
    uint64_t signings[HAS_LINK_REGISTER ? MAX_SIGNINGS : 1];
    size_t signing_count;
};

/* The noise is a multiple of 8, as loads need; an odd factor keeps it from being one of 16. */
static uint64_t value_of(const struct trial *trial, uint64_t variable) {
    return ((variable + 1) << VARIABLE_SHIFT) + trial->noise * (2 * variable * variable + 1);
}

static struct term term_of(const struct trial *trial, uint64_t value) {
    uint64_t variable = ((value + (UINT64_C(1) << (VARIABLE_SHIFT - 1))) >> VARIABLE_SHIFT) - 1;
    return (struct term){variable, (int64_t)(value - value_of(trial, variable))};
}

static int read_word(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                     void *context) {
    struct trial *trial = context;
    struct term term = term_of(trial, address);
    if (writes || ++trial->reads > MAX_READS)
        return -UNW_EINVAL;
    if (term.variable == NO_VARIABLE) {
        /* Where it cannot follow the FDE, libunwind reads the code and then guesses. */
        trial->has_guessed |= HAS_LINK_REGISTER && trial->has_fde && address == trial->address;
        *value = fde_table_word(trial->table, address);
        for (size_t i = 0; i < trial->signing_count; i++)
            if (trial->signings[i] - address < sizeof *value)
                ((uint8_t *)value)[trial->signings[i] - address] = DW_CFA_nop;
        return 0;
    }
    size_t load = 0;
    while (load < trial->load_count && (trial->loads[load].variable != term.variable ||
                                        trial->loads[load].offset != term.offset))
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
    struct trial *trial = context;
    const struct fde_table *table = trial->table;
    unw_dyn_info_t index = {
        .end_ip = FDE_OWN_INDEX,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = table->base, .table_data = table->index, .table_len = table->count},
    };
    if (address >= FDE_OWN_INDEX || !table->count)
        return -UNW_ENOINFO;
    trial->has_fde |= needs_unwind_info;
    int result = UNW_OBJ(dwarf_search_unwind_table)(space, address, &index, info, needs_unwind_info,
                                                    context);
    if (HAS_LINK_REGISTER && result == 0 && needs_unwind_info) {
        const struct instruction_ranges *ranges = info->unwind_info;
        trial->signing_count = fde_table_find_signings(table, ranges->fde_start, ranges->fde_limit,
                                                       trial->signings, COUNT_OF(trial->signings));
    }
    return result;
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

uint64_t symbolic_step_function_start(const struct fde_table *table, uint64_t address) {
    unw_proc_info_t info = {0};
    struct trial trial = {.table = table};
    return find_procedure(address_space(), address, &info, 0, &trial) == 0 ? info.start_ip : 0;
}

static bool fits(int64_t offset) {
    return offset > INT32_MIN / 2 && offset < INT32_MAX / 2;
}

/* A value is a register plus an offset, or is loaded from one, or from the CFA plus an offset. */
static bool express(const struct trial *trial, struct term value, struct term cfa,
                    struct register_rule *step) {
    step->loads = value.variable >= REGISTER_COUNT;
    if (step->loads && (value.offset || value.variable - REGISTER_COUNT >= trial->load_count))
        return false;
    struct term place = step->loads ? trial->loads[value.variable - REGISTER_COUNT] : value;
    bool is_from_cfa = place.variable == cfa.variable;
    if (!fits(place.offset) || (!is_from_cfa && place.variable >= REGISTER_PC))
        return false;
    step->base = is_from_cfa ? BASE_CFA : (uint8_t)place.variable;
    step->offset = (int32_t)(place.offset - (is_from_cfa ? cfa.offset : 0));
    return true;
}

static bool express_cfa(const struct trial *trial, struct term cfa, struct rule *rule) {
    bool loads = cfa.variable >= REGISTER_COUNT;
    rule->cfa_adjustment = loads && fits(cfa.offset) ? (int32_t)cfa.offset : 0;
    return fits(cfa.offset) && express(trial, (struct term){cfa.variable, loads ? 0 : cfa.offset},
                                       (struct term){.variable = NO_VARIABLE - 1}, &rule->cfa);
}

static bool try_step(struct trial *trial, struct rule *rule) {
    /* On arm64, libunwind 1.8 gives whatever lay in the cursor for x0 to x3. */
    unw_cursor_t cursor = {0};
    unw_word_t value;
    *rule = (struct rule){.kind = RULE_ROOT};
    int result = unw_init_remote(&cursor, address_space(), trial) == 0 ? unw_step(&cursor) : -1;
    if (trial->has_guessed || trial->reads > MAX_READS)
        return false;
    if (result <= 0)
        return result == 0;
    if (unw_get_reg(&cursor, REGISTER_STACK, &value) != 0)
        return false;
    struct term cfa = term_of(trial, value);
    if (!express_cfa(trial, cfa, rule))
        return false;
    register_set restored = 0;
    for (uint8_t number = 0; number < (uint8_t)REGISTER_COUNT; number++) {
        struct register_rule step = {.target = number};
        /* The link register's column gives the caller's pc; the call destroyed its own value. */
        if (number == REGISTER_STACK || (HAS_LINK_REGISTER && number == REGISTER_LINK) ||
            unw_get_reg(&cursor, number == REGISTER_PC ? UNW_REG_IP : number, &value) != 0)
            continue;
        if (value == value_of(trial, number)) {
            rule->unchanged |= REGISTER_BIT(number) & REGISTERS_PRESERVED;
        } else if (express(trial, term_of(trial, value), cfa, &step)) {
            rule->steps[rule->step_count++] = step;
            restored |= REGISTER_BIT(number);
        }
    }
    /* Only a signal frame restores register 0, which no call preserves. */
    rule->kind = restored & 1 ? RULE_SIGNAL : RULE_CALL;
    return restored & REGISTER_BIT(REGISTER_PC);
}

/* libunwind faults on some forged data: it indexes by the return address's column unchecked, and
 * divides INT64_MIN by -1. It has written nothing astray by then, and holds no lock. */
static sigjmp_buf after_fault;

static void on_fault(int number) {
    siglongjmp(after_fault, 1);
}

static bool try_two_steps(const struct fde_table *table, uint64_t address, struct rule *rule) {
    struct rule again;
    if (sigsetjmp(after_fault, true))
        return false;
    return try_step(&(struct trial){table, address, .noise = 0x40}, rule) &&
           try_step(&(struct trial){table, address, .noise = 0x1238}, &again) &&
           rule_equals(rule, &again);
}

bool symbolic_step_rule(const struct fde_table *table, uint64_t address, struct rule *rule) {
    /* Without unwind data libunwind would guess at a frame pointer. */
    if (!symbolic_step_function_start(table, address))
        return false;
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE};
    struct sigaction old[COUNT_OF(faults)];
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = on_fault}, &old[i]);
    bool is_found = try_two_steps(table, address, rule);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &old[i], NULL);
    return is_found;
}
