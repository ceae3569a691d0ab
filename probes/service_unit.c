#include "probes/service_unit.h"

#include "probes/environment.h"
#include "probes/kernel.h"
#include "probes/text_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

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
static const char spellings[CALL_COUNT][56] = {
    [CLONE] = " clone @process @system-service @known ",
    [WRITE] = " write @basic-io @system-service @known ",
    [GETDENTS] = " getdents64 @file-system @system-service @known ",
};

enum fate { ALLOWED, DENIED, FAILS, KILLS };

struct reading {
    char name[NAME_BYTES], template[NAME_BYTES];
    bool is_users, has_filter, is_inverted, denial_fails, is_forking, has_pid_file, never_guesses;
    enum fate fates[CALL_COUNT];
    size_t drop_in_count;
    struct drop_in {
        char name[NAME_BYTES], path[PATH_BYTES];
    } drop_ins[MAX_DROP_INS];
    struct text_file file;
    _Alignas(struct dirent64) char entries[2048];
};

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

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

static void find_name(struct reading *reading, char *group) {
    for (const char *part; (part = strsep(&group, "/"));)
        if (ends_with(part, ".service")) {
            reading->is_users = text_after(reading->name, "user@");
            snprintf(reading->name, NAME_BYTES, "%s", part + (part[0] == '_'));
        }
    const char *at = strchr(reading->name, '@');
    if (at)
        snprintf(reading->template, NAME_BYTES, "%.*s@.service", (int)(at - reading->name) & 127,
                 reading->name);
}

static bool spell_path(const struct reading *reading, const char *place, const char *name,
                       char path[PATH_BYTES]) {
    const char *base = "", *middle = "";
    if (place[0] == 'R') {
        base = reading->is_users ? environment_get("XDG_RUNTIME_DIR") : "/run";
    } else if (place[0] != '/') {
        base = environment_get(place[0] == 'C' ? "XDG_CONFIG_HOME" : "XDG_DATA_HOME");
        middle = base ? "" : place[0] == 'C' ? "/.config" : "/.local/share";
        base = reading->is_users ? base ?: environment_get("HOME") : NULL;
    }
    bool is_relative = place[0] != '/';
    place += is_relative;
    int length = (int)strcspn(place, "%");
    const char *kind = reading->is_users ? "user" : "system";
    return base && name[0] &&
           snprintf(path, PATH_BYTES, "%s%s%s%.*s%s%s/%s", base, middle,
                    is_relative ? "/systemd" : "", length, place, place[length] ? kind : "",
                    place + length + !!place[length], name) < PATH_BYTES;
}

static void take_calls(struct reading *reading, char *list) {
    for (char *word, padded[32]; (word = strsep(&list, " \t\"'"));) {
        const char *name = strsep(&word, ":");
        enum fate denial = !word ? DENIED : strcmp(word, "kill") ? FAILS : KILLS;
        snprintf(padded, sizeof padded, " %s ", name);
        for (size_t i = 0; i < CALL_COUNT; i++)
            if (strstr(spellings[i], padded))
                reading->fates[i] = reading->is_inverted ? denial : ALLOWED;
    }
}

/* The first list says what becomes of the calls that none names. An empty one starts afresh. */
static void take_filter(struct reading *reading, char *list, bool is_empty) {
    reading->is_inverted = list[0] == '~';
    for (size_t i = 0; (is_empty || !reading->has_filter) && i < CALL_COUNT; i++)
        reading->fates[i] = is_empty || reading->is_inverted ? ALLOWED : DENIED;
    reading->has_filter = !is_empty;
    take_calls(reading, list + reading->is_inverted);
}

static void take_setting(struct reading *reading, const char *key, const char *value) {
    if (strcmp(key, "SystemCallErrorNumber") == 0)
        reading->denial_fails = value[0] && strcmp(value, "kill") != 0;
    else if (strcmp(key, "Type") == 0)
        reading->is_forking = strcmp(value, "forking") == 0;
    else if (strcmp(key, "PIDFile") == 0)
        reading->has_pid_file = value[0];
    else if (strcmp(key, "GuessMainPID") == 0)
        reading->never_guesses = strchr("0nNfF", value[0]) || strcmp(value, "off") == 0;
}

static char *trimmed(char *text) {
    for (size_t length = strlen(text); length && strchr(" \t\r", text[length - 1]);)
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static bool read_file(struct reading *reading, const char *path) {
    if (!text_file_open(&reading->file, path))
        return false;
    bool goes_on = false, is_in_filter = false;
    for (char *line; (line = text_file_line(&reading->file));) {
        line = trimmed(line);
        if (line[0] == '#' || line[0] == ';')
            continue;
        bool is_sequel = goes_on;
        if ((goes_on = ends_with(line, "\\")))
            line[strlen(line) - 1] = '\0';
        if (is_sequel) {
            if (is_in_filter)
                take_calls(reading, line);
            continue;
        }
        const char *key = trimmed(strsep(&line, "="));
        char *value = line ? trimmed(line) : NULL;
        if ((is_in_filter = value && strcmp(key, "SystemCallFilter") == 0))
            take_filter(reading, value, !value[0] && !goes_on);
        else if (value)
            take_setting(reading, key, value);
    }
    text_file_close(&reading->file);
    return true;
}

static bool read_main_file(struct reading *reading, const char *name) {
    char path[PATH_BYTES];
    for (size_t i = 0; i < LENGTH_OF(places); i++)
        if (spell_path(reading, places[i], name, path) && read_file(reading, path))
            return true;
    return false;
}

static bool kills(const struct reading *reading, size_t call) {
    return reading->fates[call] == KILLS ||
           (reading->fates[call] == DENIED && !reading->denial_fails);
}

/* They count in the order of their names, and of one name only the first that is found. */
static void add_drop_in(struct reading *reading, const char *folder, const char *name) {
    struct drop_in *at = reading->drop_ins, *end = at + reading->drop_in_count;
    while (at < end && strcmp(at->name, name) < 0)
        at++;
    if (!ends_with(name, ".conf") || reading->drop_in_count == MAX_DROP_INS ||
        (at < end && strcmp(at->name, name) == 0))
        return;
    memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
    snprintf(at->name, NAME_BYTES, "%.255s", name);
    snprintf(at->path, PATH_BYTES, "%.760s/%.255s", folder, name);
    reading->drop_in_count++;
}

static void list_drop_ins(struct reading *reading, const char *place, const char *stem, int length,
                          const char *ending) {
    char name[NAME_BYTES + 16], folder[PATH_BYTES];
    snprintf(name, sizeof name, "%.*s%s", length, stem, ending);
    long fd = spell_path(reading, place, name, folder)
                  ? kernel(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_CLOEXEC)
                  : -1;
    if (fd < 0)
        return;
    for (long size;
         !kills(reading, GETDENTS) &&
         (size = kernel(SYS_getdents64, fd, reading->entries, sizeof reading->entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(reading->entries + at);
            add_drop_in(reading, folder, entry->d_name);
            at += entry->d_reclen;
        }
    kernel(SYS_close, fd);
}

/* For a-b@c.service: its own, and those of a-b@.service, of a-.service and of every service. */
static void read_drop_ins(struct reading *reading) {
    const char *name = reading->name;
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        list_drop_ins(reading, places[i], name, NAME_BYTES, ".d");
        if (reading->template[0])
            list_drop_ins(reading, places[i], reading->template, NAME_BYTES, ".d");
        for (int length = (int)strcspn(name, "@"); length > 1; length--)
            if (name[length - 1] == '-')
                list_drop_ins(reading, places[i], name, length, ".service.d");
    }
    for (size_t i = 0; i < LENGTH_OF(places); i++)
        list_drop_ins(reading, places[i], "", 0, "service.d");
    for (size_t i = 0; i < reading->drop_in_count; i++)
        read_file(reading, reading->drop_ins[i].path);
}

void service_unit_read(struct service_unit *unit) {
    char group[sizeof unit->group] = "";
    *unit = (struct service_unit){0};
    find_group(unit, group, sizeof group);
    struct reading *reading = strstr(group, ".service")
                                  ? kernel_map(NULL, sizeof *reading, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS, -1)
                                  : NULL;
    if (!reading)
        return;
    find_name(reading, group);
    if (read_main_file(reading, reading->name) || read_main_file(reading, reading->template))
        read_drop_ins(reading);
    unit->kills_clone = kills(reading, CLONE);
    unit->kills_write = kills(reading, WRITE);
    unit->guesses_main_pid =
        reading->is_forking && !reading->has_pid_file && !reading->never_guesses;
    kernel(SYS_munmap, reading, sizeof *reading);
}
