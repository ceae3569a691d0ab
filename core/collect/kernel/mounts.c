#include "core/collect/kernel/mounts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* The kernel spells spaces and backslashes as three octal digits. */
static char *unescape(char *path) {
    char *out = path;
    for (const char *at = path; *at; at++)
        if (*at == '\\' && strspn(at + 1, "01234567") >= 3) {
            *out++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 3;
        } else {
            *out++ = *at;
        }
    *out = '\0';
    return path;
}

static bool parse(char *line, struct mount *mount) {
    enum { DEVICE = 2, ROOT, POINT, FIELD_COUNT };
    char *fields[FIELD_COUNT], *tail = strstr(line, " - "), *colon;
    if (!tail)
        return false;
    *tail = '\0';
    tail += 3;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (!(fields[i] = strsep(&line, " ")))
            return false;
    unsigned major = (unsigned)strtoul(fields[DEVICE], &colon, 10);
    mount->device = makedev(major, *colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0);
    mount->root = unescape(fields[ROOT]);
    mount->point = unescape(fields[POINT]);
    mount->type = strsep(&tail, " ");
    strsep(&tail, " ");
    mount->options = tail ?: "";
    return true;
}

bool mounts_next(char **text, struct mount *mount) {
    for (char *line; (line = strsep(text, "\n"));)
        if (parse(line, mount))
            return true;
    return false;
}
