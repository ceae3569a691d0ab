#include "core/symbols/code_map.h"

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/symbols/mapped_file.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_MAPPINGS = 8192, MAX_LIST_BYTES = 32 << 20 };

void code_map_use_thread(struct code_map *map, pid_t tid, pid_t memory_tid) {
    if (map->tid != tid)
        snprintf(map->root, sizeof map->root, "/proc/%d/root", tid);
    map->tid = tid;
    map->memory_tid = memory_tid;
}

static void remove_at(struct code_map *map, size_t index) {
    struct mapping *mapping = &map->mappings.items[index];
    if (mapping->binary) {
        mapping->binary->users--;
        map_free(&map->tail_call_index);
        array_free(&map->tail_call_frames);
    }
    free(mapping->path);
    array_remove(&map->mappings, index, 1);
}

void code_map_forget(struct code_map *map, uint32_t first, uint32_t last) {
    for (size_t i = map->mappings.count; i--;) {
        const struct mapping *mapping = &map->mappings.items[i];
        if (!mapping->is_permanent && mapping->epoch >= first && mapping->epoch <= last)
            remove_at(map, i);
    }
}

void code_map_clear(struct code_map *map) {
    while (map->mappings.count)
        remove_at(map, map->mappings.count - 1);
    array_free(&map->mappings);
    jit_names_free(&map->jit);
}

static bool is_same(const struct mapping *a, const struct mapping *b) {
    return a->start == b->start && a->limit == b->limit && a->offset == b->offset && a->inode &&
           a->inode == b->inode;
}

enum keeping { KEEP_NONE, KEEP_SAME, KEEP_FILES };

static void add(struct code_map *map, const struct mapping *mapping, enum keeping keeping) {
    for (size_t i = map->mappings.count; i--;) {
        struct mapping *old = &map->mappings.items[i];
        if (old->start >= mapping->limit || mapping->start >= old->limit ||
            !(old->is_permanent || old->epoch == mapping->epoch))
            continue;
        if (old->is_permanent && mapping->inode)
            old->inode = mapping->inode;
        if (old->is_permanent || (keeping == KEEP_SAME && is_same(old, mapping)) ||
            (keeping == KEEP_FILES && old->path && (!old->neighbour || old->binary)))
            return;
        /* A file is first mapped whole. Where its code comes first, as on arm64, the gap before its
         * data is then given back, and may go to another. */
        if (keeping == KEEP_NONE && old->start < mapping->start)
            old->limit = mapping->start;
        else
            remove_at(map, i);
    }
    if (map->mappings.count >= MAX_MAPPINGS || mapping->start >= mapping->limit)
        return;
    struct mapping added = *mapping;
    added.path = mapping->path ? memory_copy_text(mapping->path) : NULL;
    added.was_opened = false;
    added.binary = NULL;
    array_push(&map->mappings, added);
    map->changes++;
}

void code_map_add(struct code_map *map, const struct mapping *mapping) {
    add(map, mapping, KEEP_NONE);
}

/* A line is "START-LIMIT rwxp OFFSET MAJOR:MINOR INODE   PATH". */
static bool parse_line(char *line, struct mapping *mapping, bool *is_code) {
    mapping->start = strtoull(line, &line, 16);
    mapping->limit = *line == '-' ? strtoull(line + 1, &line, 16) : 0;
    if (strnlen(line, 6) < 6)
        return false;
    *is_code = line[3] == 'x';
    mapping->offset = strtoull(line + 5, &line, 16);
    line += strspn(line, " ");
    mapping->inode = strtoull(line + strcspn(line, " "), &line, 10);
    line += strspn(line, " ");
    mapping->path = mapped_file_is_named(line) ? line : NULL;
    return true;
}

/* Huge-page loaders replace a file's code by an anonymous copy. The file's data still follows it,
 * in a small file from offset 0. The code is compared with the file's when it is first used. */
static void suspect_copy(struct mapping *code, const struct mapping *file_before,
                         const struct mapping *file_after) {
    bool is_within = file_after->offset || file_after->inode == file_before->inode;
    if (!file_after->inode || !(is_within || code->limit == file_after->start))
        return;
    code->path = file_after->path;
    code->inode = file_after->inode;
    code->offset = file_after->offset;
    code->neighbour = file_after->start;
}

bool code_map_read(struct code_map *map, uint32_t epoch, bool keeps_files) {
    char path[48];
    struct buffer list = {0};
    snprintf(path, sizeof path, "/proc/%d/maps", map->tid);
    bool is_read = file_read_all(path, &list, MAX_LIST_BYTES) && list.count;
    enum keeping keeping = keeps_files ? KEEP_FILES : KEEP_SAME;
    struct mapping last_file = {0};
    ARRAY(struct mapping) anonymous = {0}; /* The code since that file. */
    for (char *rest = is_read ? list.items : NULL, *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping = {.epoch = epoch};
        bool is_code;
        if (!parse_line(line, &mapping, &is_code))
            continue;
        if (!mapping.path) {
            if (is_code && anonymous.count < MAX_MAPPINGS)
                array_push(&anonymous, mapping);
            continue;
        }
        array_each (code, &anonymous) {
            suspect_copy(code, &last_file, &mapping);
            add(map, code, keeping);
        }
        anonymous.count = 0;
        last_file = mapping;
        if (is_code)
            add(map, &mapping, keeping);
    }
    array_each (code, &anonymous)
        add(map, code, keeping);
    array_free(&anonymous);
    array_free(&list);
    return is_read;
}

/* Linkers lay files out differently, so go by the segment that this part of the file belongs to. */
static bool find_bias(struct mapping *mapping) {
    uint64_t size = mapping->limit - mapping->start;
    array_each (segment, &mapping->binary->file.segments)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            mapping->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < mapping->offset + size) {
            mapping->bias =
                mapping->start - (segment->p_vaddr + mapping->offset - segment->p_offset);
            return true;
        }
    return false;
}

/* The neighbour's page of the file may be in several segments, so the code itself decides. */
static bool find_bias_of_copy(const struct code_map *map, struct mapping *mapping) {
    array_each (segment, &mapping->binary->file.segments) {
        mapping->bias =
            mapping->neighbour - (segment->p_vaddr + mapping->offset - segment->p_offset);
        if (segment->p_type == PT_LOAD && mapped_file_has_same_code(map, mapping))
            return true;
    }
    return false;
}

void code_map_open(struct code_map *map, struct mapping *mapping) {
    if (mapping->was_opened)
        return;
    mapping->was_opened = true;
    map->changes++;
    mapping->binary = mapping->path ? mapped_file_open(map, mapping) : NULL;
    if (mapping->binary &&
        !(mapping->neighbour ? find_bias_of_copy(map, mapping) : find_bias(mapping))) {
        mapping->binary->users--;
        mapping->binary = NULL;
    }
    if (mapping->neighbour && !mapping->binary) {
        free(mapping->path);
        mapping->path = NULL;
    }
}

void code_map_open_all(struct code_map *map) {
    array_each (mapping, &map->mappings)
        code_map_open(map, mapping);
}

struct mapping *code_map_known(struct code_map *map, uint64_t address, uint32_t epoch) {
    array_each (mapping, &map->mappings)
        if (mapping_holds(mapping, address, epoch)) {
            map->last_hit = (size_t)(mapping - map->mappings.items);
            code_map_open(map, mapping);
            return mapping;
        }
    return NULL;
}

struct mapping *code_map_search(struct code_map *map, uint64_t address, uint32_t epoch) {
    struct mapping *found = code_map_known(map, address, epoch);
    for (int tries = 0; !found && tries < 2 && map->find_mappings &&
                        map->find_mappings(map->context, address, epoch);
         tries++)
        found = code_map_known(map, address, epoch);
    return found;
}

static bool loads(const struct elf_file *file, uint64_t address) {
    array_each (segment, &file->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

bool code_map_name_variable(struct code_map *map, uint64_t address, struct buffer *name) {
    for (size_t i = map->mappings.count; i--;) {
        const struct mapping *mapping = &map->mappings.items[i];
        uint64_t within = address - mapping->bias;
        if (!mapping->binary || !loads(&mapping->binary->file, within))
            continue;
        const struct variable *variable = binary_variable(map->binaries, mapping->binary, within);
        buffer_add_text(name, variable ? model_text(map->binaries->model, variable->name)
                                       : text_basename(mapping->binary->path));
        if (!variable || within != variable->address)
            buffer_format(name, "+0x%" PRIx64, within - (variable ? variable->address : 0));
        return true;
    }
    return false;
}

void code_map_name_generated_code(struct code_map *map) {
    static const char for_node[] = "JavaScript functions have no names. Start node with "
                                   "--perf-basic-prof --interpreted-frames-native-stack.";
    static const char for_java[] =
        "Java methods have no names until you run `jcmd PID Compiler.perfmap`, "
        "which names earlier samples too. Their callers need java -XX:+PreserveFramePointer.";
    if (!map->jit.unnamed.count)
        return;
    struct model *model = map->binaries->model;
    jit_names_refresh(&map->jit, model, map->root, map->own_pid);
    if (map->jit.functions.count)
        return;
    array_each (mapping, &map->mappings) {
        const char *file = mapping->path ? text_basename(mapping->path) : "";
        if (strcmp(file, "node") == 0 || text_starts_with(file, "libnode.so"))
            model_notice(model, "%s", for_node);
        else if (text_starts_with(file, "libjvm.so"))
            model_notice(model, "%s", for_java);
    }
}
