#include "probes/systemd/service_unit.h"

#include "probes/base/environment.h"
#include "probes/base/kernel.h"
#include "probes/base/text_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

enum { NAME_BYTES = 256, PATH_BYTES = 1024, MAX_DROP_INS = 64 };

/* Where units lie, the strongest first. "%" is "system" or "user". A first letter stands for a
 * user's folder: Configuration, Run time or Data. */
static const char places[][32] = {
    "C/%.control",
    "R/%.control",
    "/etc/systemd/%.control",
    "R/transient",
    "R/generator.early",
    "C/%",
    "/etc/systemd/%",
    "R/%",
    "R/generator",
    "D/%",
    "/usr/local/lib/systemd/%",
    "/usr/lib/systemd/%",
    "/lib/systemd/%",
    "R/generator.late",
};

enum { CLONE, WRITE, GETDENTS, CALL_COUNT };

/* Each call that matters, with the groups that hold it. */
static const char call_names[CALL_COUNT][56] = {
    [CLONE] = " clone @process @system-service @known ",
    [WRITE] = " write @basic-io @system-service @known ",
    [GETDENTS] = " getdents64 @file-system @system-service @known ",
};

enum call_action { ALLOWED, DENIED, FAILS, KILLS };

struct parser {
    char name[NAME_BYTES], template[NAME_BYTES];
    bool is_users, has_filter, is_inverted, denial_fails, is_forking, has_pid_file, never_guesses;
    enum call_action actions[CALL_COUNT];
    size_t drop_in_count;
    struct drop_in {
        char name[NAME_BYTES], path[PATH_BYTES];
    } drop_ins[MAX_DROP_INS];
    struct text_file file;
    _Alignas(struct dirent64) char entries[2048];
};

static void find_group(struct service_unit *unit, char *path, size_t size) {
    struct text_file file;
    if (!text_file_open(&file, "/proc/self/cgroup"))
        return;
    for (const char *line, *rest; (line = text_file_line(&file));) {
        if ((rest = text_after(line, "0::")))
            snprintf(unit->group, sizeof unit->group, "%s", rest);
        else if ((rest = strstr(line, ":name=systemd:")))
            snprintf(path, size, "%s", strchr(rest + 1, ':') + 1);
    }
    text_file_close(&file);
    if (!path[0])
        snprintf(path, size, "%s", unit->group);
}

static void find_name(struct parser *parser, char *group) {
    for (const char *part; (part = strsep(&group, "/"));)
        if (text_has_suffix(part, ".service")) {
            parser->is_users = text_after(parser->name, "user@");
            snprintf(parser->name, NAME_BYTES, "%s", part + (part[0] == '_'));
        }
    const char *at = strchr(parser->name, '@');
    if (at)
        snprintf(parser->template, NAME_BYTES, "%.*s@.service", (int)(at - parser->name) & 127,
                 parser->name);
}

static bool format_path(const struct parser *parser, const char *place, const char *name,
                        char path[PATH_BYTES]) {
    const char *base = "", *middle = "";
    if (place[0] == 'R') {
        base = parser->is_users ? environment_get("XDG_RUNTIME_DIR") : "/run";
    } else if (place[0] != '/') {
        base = environment_get(place[0] == 'C' ? "XDG_CONFIG_HOME" : "XDG_DATA_HOME");
        middle = base ? "" : place[0] == 'C' ? "/.config" : "/.local/share";
        base = parser->is_users ? base ?: environment_get("HOME") : NULL;
    }
    bool is_relative = place[0] != '/';
    place += is_relative;
    int length = (int)strcspn(place, "%");
    const char *kind = parser->is_users ? "user" : "system";
    return base && name[0] &&
           snprintf(path, PATH_BYTES, "%s%s%s%.*s%s%s/%s", base, middle,
                    is_relative ? "/systemd" : "", length, place, place[length] ? kind : "",
                    place + length + !!place[length], name) < PATH_BYTES;
}

static void take_calls(struct parser *parser, char *list) {
    for (char *word, padded[32]; (word = strsep(&list, " \t\"'"));) {
        const char *name = strsep(&word, ":");
        enum call_action denial = !word ? DENIED : strcmp(word, "kill") ? FAILS : KILLS;
        snprintf(padded, sizeof padded, " %s ", name);
        for (size_t i = 0; i < CALL_COUNT; i++)
            if (strstr(call_names[i], padded))
                parser->actions[i] = parser->is_inverted ? denial : ALLOWED;
    }
}

/* The first list says what becomes of the calls that none names. An empty one starts afresh. */
static void take_filter(struct parser *parser, char *list, bool is_empty) {
    parser->is_inverted = list[0] == '~';
    for (size_t i = 0; (is_empty || !parser->has_filter) && i < CALL_COUNT; i++)
        parser->actions[i] = is_empty || parser->is_inverted ? ALLOWED : DENIED;
    parser->has_filter = !is_empty;
    take_calls(parser, list + parser->is_inverted);
}

static void take_setting(struct parser *parser, const char *key, const char *value) {
    if (strcmp(key, "SystemCallErrorNumber") == 0)
        parser->denial_fails = value[0] && strcmp(value, "kill") != 0;
    else if (strcmp(key, "Type") == 0)
        parser->is_forking = strcmp(value, "forking") == 0;
    else if (strcmp(key, "PIDFile") == 0)
        parser->has_pid_file = value[0];
    else if (strcmp(key, "GuessMainPID") == 0)
        parser->never_guesses = strchr("0nNfF", value[0]) || strcmp(value, "off") == 0;
}

static char *trimmed(char *text) {
    for (size_t length = strlen(text); length && strchr(" \t\r", text[length - 1]);)
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static bool read_file(struct parser *parser, const char *path) {
    if (!text_file_open(&parser->file, path))
        return false;
    bool continues = false, is_in_filter = false;
    for (char *line; (line = text_file_line(&parser->file));) {
        line = trimmed(line);
        if (line[0] == '#' || line[0] == ';')
            continue;
        bool is_continuation = continues;
        if ((continues = text_has_suffix(line, "\\")))
            line[strlen(line) - 1] = '\0';
        if (is_continuation) {
            if (is_in_filter)
                take_calls(parser, line);
            continue;
        }
        const char *key = trimmed(strsep(&line, "="));
        char *value = line ? trimmed(line) : NULL;
        if ((is_in_filter = value && strcmp(key, "SystemCallFilter") == 0))
            take_filter(parser, value, !value[0] && !continues);
        else if (value)
            take_setting(parser, key, value);
    }
    text_file_close(&parser->file);
    return true;
}

static bool read_main_file(struct parser *parser, const char *name) {
    char path[PATH_BYTES];
    for (size_t i = 0; i < LENGTH_OF(places); i++)
        if (format_path(parser, places[i], name, path) && read_file(parser, path))
            return true;
    return false;
}

static bool kills(const struct parser *parser, size_t call) {
    return parser->actions[call] == KILLS ||
           (parser->actions[call] == DENIED && !parser->denial_fails);
}

/* Drop-ins apply in the order of their names. Of those with one name, the first found wins. */
static void add_drop_in(struct parser *parser, const char *folder, const char *name) {
    struct drop_in *at = parser->drop_ins, *end = at + parser->drop_in_count;
    while (at < end && strcmp(at->name, name) < 0)
        at++;
    if (!text_has_suffix(name, ".conf") || parser->drop_in_count == MAX_DROP_INS ||
        (at < end && strcmp(at->name, name) == 0))
        return;
    memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
    snprintf(at->name, NAME_BYTES, "%.255s", name);
    snprintf(at->path, PATH_BYTES, "%.760s/%.255s", folder, name);
    parser->drop_in_count++;
}

static void list_drop_ins(struct parser *parser, const char *place, const char *stem, int length,
                          const char *ending) {
    char name[NAME_BYTES + 16], folder[PATH_BYTES];
    snprintf(name, sizeof name, "%.*s%s", length, stem, ending);
    long fd = format_path(parser, place, name, folder)
                  ? kernel(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_CLOEXEC)
                  : -1;
    if (fd < 0)
        return;
    for (long size; !kills(parser, GETDENTS) && (size = kernel(SYS_getdents64, fd, parser->entries,
                                                               sizeof parser->entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(parser->entries + at);
            add_drop_in(parser, folder, entry->d_name);
            at += entry->d_reclen;
        }
    kernel(SYS_close, fd);
}

/* For a-b@c.service: its own, and those of a-b@.service, of a-.service and of every service. */
static void read_drop_ins(struct parser *parser) {
    const char *name = parser->name;
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        list_drop_ins(parser, places[i], name, NAME_BYTES, ".d");
        if (parser->template[0])
            list_drop_ins(parser, places[i], parser->template, NAME_BYTES, ".d");
        for (int length = (int)strcspn(name, "@"); length > 1; length--)
            if (name[length - 1] == '-')
                list_drop_ins(parser, places[i], name, length, ".service.d");
    }
    for (size_t i = 0; i < LENGTH_OF(places); i++)
        list_drop_ins(parser, places[i], "", 0, "service.d");
    for (size_t i = 0; i < parser->drop_in_count; i++)
        read_file(parser, parser->drop_ins[i].path);
}

void service_unit_read_files(struct service_unit *unit, char *group) {
    struct parser *parser = strstr(group, ".service") ? kernel_allocate(sizeof *parser) : NULL;
    if (!parser)
        return;
    find_name(parser, group);
    if (read_main_file(parser, parser->name) || read_main_file(parser, parser->template))
        read_drop_ins(parser);
    unit->kills_clone = kills(parser, CLONE);
    unit->kills_write = kills(parser, WRITE);
    unit->guesses_main_pid = parser->is_forking && !parser->has_pid_file && !parser->never_guesses;
    kernel(SYS_munmap, parser, sizeof *parser);
}

void service_unit_read(struct service_unit *unit) {
    char group[sizeof unit->group] = "";
    *unit = (struct service_unit){0};
    find_group(unit, group, sizeof group);
    service_unit_read_files(unit, group);
}
