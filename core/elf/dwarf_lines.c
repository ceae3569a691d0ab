#include "core/elf/dwarf_lines.h"

#include <dwarf.h>

enum { MAX_NESTING = 64 };

static int compare_ranges(const void *left, const void *right) {
    return ORDER(((const struct dwarf_range *)left)->start,
                 ((const struct dwarf_range *)right)->start);
}

/* The linker leaves code that it dropped at address zero. */
static void add_ranges(dwarf_range_list *ranges, Dwarf_Die *die) {
    Dwarf_Addr base, start, limit;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &limit)) > 0;)
        if (start > 1 && start < limit)
            array_push(ranges, (struct dwarf_range){start, limit, *die});
}

static Dwarf_Die *find_range(const dwarf_range_list *ranges, uint64_t address) {
    size_t low = array_count_leading(range, ranges, range->start <= address);
    return low && address < ranges->items[low - 1].limit ? &ranges->items[low - 1].die : NULL;
}

/* Not by .debug_aranges, which clang leaves out. */
bool dwarf_lines_open(struct dwarf_lines *lines, int fd) {
    *lines = (struct dwarf_lines){.dwarf = dwarf_begin(fd, DWARF_C_READ)};
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         lines->dwarf && dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            add_ranges(&lines->units, &die);
    array_sort(&lines->units, compare_ranges);
    return lines->units.count;
}

static void list_functions(dwarf_range_list *functions, Dwarf_Die *parent, unsigned depth) {
    Dwarf_Die die;
    for (int more = depth < MAX_NESTING ? dwarf_child(parent, &die) : 1; more == 0;
         more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_ranges(functions, &die);
        /* Lambdas and local classes have their code inside other functions' entries. */
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            list_functions(functions, &die, depth + 1);
    }
}

static Dwarf_Die *find_function(struct dwarf_lines *lines, Dwarf_Die *unit, uint64_t address) {
    dwarf_range_list *functions =
        map_get_pointer(&lines->functions_of_units, dwarf_dieoffset(unit));
    if (!functions) {
        functions = memory_zeroed(1, sizeof *functions);
        /* With -gsplit-dwarf the unit has only lines, and the rest is in a .dwo file. */
        Dwarf_Die split = {0};
        uint8_t type = 0;
        dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
        list_functions(functions, type == DW_UT_skeleton && split.addr ? &split : unit, 0);
        array_sort(functions, compare_ranges);
        map_set(&lines->functions_of_units, dwarf_dieoffset(unit), (uintptr_t)functions);
    }
    return find_range(functions, address);
}

static const char *text_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return number;
}

static const char *mangled_name_of(Dwarf_Die *die) {
    const char *linkage = text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
    /* In C a linkage name is an internal alias, such as glibc's __GI_ ones. */
    return linkage && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R') ? linkage
                                                                                    : NULL;
}

static Dwarf_Die declaration_of(Dwarf_Die die) {
    Dwarf_Attribute link;
    for (unsigned i = 0; i < MAX_NESTING && (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
                                             dwarf_attr(&die, DW_AT_specification, &link));
         i++) {
        Dwarf_Die next;
        if (!dwarf_formref_die(&link, &next))
            break;
        die = next;
    }
    return die;
}

/* Entries are stored depth first, so each lies under the last child that starts before it. */
static bool find_parent(Dwarf_Die *die, Dwarf_Die *parent) {
    if (!dwarf_diecu(die, parent, NULL, NULL))
        return false;
    for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
        Dwarf_Die child, last = {0};
        for (int more = dwarf_child(parent, &child); more == 0 && child.addr <= die->addr;
             more = dwarf_siblingof(&child, &child))
            last = child;
        if (!last.addr || last.addr == die->addr)
            return last.addr;
        *parent = last;
    }
    return false;
}

static bool is_class_or_namespace(int tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type;
}

/* Adds "outer::inner::" for the scopes around an entry. */
static void add_scopes(Dwarf_Die *die, unsigned depth, struct buffer *name) {
    Dwarf_Die declaration = declaration_of(*die), parent;
    if (depth >= MAX_NESTING || !find_parent(&declaration, &parent))
        return;
    int tag = dwarf_tag(&parent);
    /* The functions that C and Fortran nest in others keep their plain names. */
    if (!is_class_or_namespace(tag) &&
        (!depth || (tag != DW_TAG_subprogram && tag != DW_TAG_lexical_block)))
        return;
    add_scopes(&parent, depth + 1, name);
    const char *unnamed = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
    if (tag != DW_TAG_lexical_block)
        buffer_format(name, "%s::", text_of(&parent, DW_AT_name) ?: unnamed);
}

/* g++ gives no mangled name to a function that other files cannot call. */
static const char *symbol_of(struct dwarf_lines *lines, Dwarf_Die *die) {
    const char *mangled = mangled_name_of(die), *plain = text_of(die, DW_AT_name);
    if (mangled || !plain)
        return mangled;
    Dwarf_Die declaration = declaration_of(*die);
    const char *known = map_get_pointer(&lines->qualified_names, (uintptr_t)declaration.addr);
    if (known)
        return known;
    struct buffer name = {0};
    add_scopes(&declaration, 0, &name);
    buffer_add_text(&name, plain);
    map_set(&lines->qualified_names, (uintptr_t)declaration.addr, (uintptr_t)name.items);
    return name.items;
}

static bool step_inwards(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die die;
    for (int more = dwarf_child(scope, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&die, address) == 1) {
            *scope = die;
            return true;
        }
    }
    return false;
}

/* gcc splits a function and then inlines one part into the other, as if it called itself from the
 * line of its own name. */
static bool is_own_part(struct dwarf_lines *lines, Dwarf_Die *inlined,
                        const struct dwarf_location *caller) {
    const char *symbol = symbol_of(lines, inlined);
    return symbol && caller->symbol && strcmp(symbol, caller->symbol) == 0 &&
           number_of(inlined, DW_AT_call_line) == number_of(inlined, DW_AT_decl_line);
}

size_t dwarf_lines_find(struct dwarf_lines *lines, uint64_t address,
                        struct dwarf_location *locations, size_t limit) {
    Dwarf_Die *unit = find_range(&lines->units, address);
    if (!unit)
        return 0;
    Dwarf_Die *function = find_function(lines, unit, address),
              scope = function ? *function : (Dwarf_Die){0};
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    const char *folder = text_of(unit, DW_AT_comp_dir);
    size_t count = 1;
    locations[0] = (struct dwarf_location){.symbol = function ? symbol_of(lines, function) : NULL,
                                           .folder = folder};
    while (function && count < limit && step_inwards(&scope, address)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine ||
            is_own_part(lines, &scope, &locations[count - 1]))
            continue;
        locations[count - 1].file =
            files ? dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL) : NULL;
        locations[count - 1].line = (uint32_t)number_of(&scope, DW_AT_call_line);
        locations[count++] =
            (struct dwarf_location){.symbol = symbol_of(lines, &scope), .folder = folder};
    }
    int line = 0;
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    if (row && dwarf_lineno(row, &line) == 0) {
        locations[count - 1].file = dwarf_linesrc(row, NULL, NULL);
        locations[count - 1].line = (uint32_t)line;
    }
    return count;
}
