#include "core/collect/targets/socket_tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static const char *skip_fields(const char *at, int count) {
    for (at += strspn(at, " "); count > 0; count--) {
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }
    return at;
}

/* An address is one or four words in hex, each in the machine's byte order; then ":PORT". */
static bool parse_endpoint(const char *at, struct endpoint *endpoint) {
    enum { WORD_DIGITS = 8 };
    uint32_t words[4];
    size_t digits = strspn(at, "0123456789ABCDEF"), count = digits / WORD_DIGITS;
    if (at[digits] != ':' || digits % WORD_DIGITS || (count != 1 && count != 4))
        return false;
    for (size_t i = 0; i < count; i++) {
        char word[WORD_DIGITS + 1] = "";
        memcpy(word, at + i * WORD_DIGITS, WORD_DIGITS);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    *endpoint = endpoint_make(count == 1 ? AF_INET : AF_INET6, words,
                              (uint16_t)strtoul(at + digits + 1, NULL, 16));
    return true;
}

static bool parse_inet(const char *line, struct socket_facts *facts) {
    enum { LOCAL = 1, PEER, STATE, INODE = 9 };
    facts->state = (enum socket_state)strtoul(skip_fields(line, STATE), NULL, 16);
    facts->inode = strtoull(skip_fields(line, INODE), NULL, 10);
    return parse_endpoint(skip_fields(line, LOCAL), &facts->local) &&
           parse_endpoint(skip_fields(line, PEER), &facts->peer);
}

static bool parse_unix(const char *line, struct socket_facts *facts) {
    enum { FLAGS = 3, STATE = 5, INODE, CONNECTED = 3 };
    char *end;
    bool is_connected = strtoul(skip_fields(line, STATE), NULL, 16) == CONNECTED;
    facts->state = strtoul(skip_fields(line, FLAGS), NULL, 16) ? SOCKET_LISTENING
                   : is_connected                              ? SOCKET_ESTABLISHED
                                                               : SOCKET_UNCONNECTED;
    facts->inode = strtoull(skip_fields(line, INODE), &end, 10);
    facts->name = *end == ' ' ? end + 1 : NULL;
    return line[strspn(line, "0123456789abcdef")] == ':';
}

bool socket_tables_parse(const char *line, enum socket_protocol protocol,
                         struct socket_facts *facts) {
    *facts = (struct socket_facts){.protocol = protocol};
    return (protocol == SOCKET_UNIX ? parse_unix(line, facts) : parse_inet(line, facts)) &&
           facts->inode;
}

void socket_tables_list(pid_t task, struct socket_table table, struct socket_visitor visitor) {
    static const char *const names[] = {
        [SOCKET_TCP] = "tcp", [SOCKET_UDP] = "udp", [SOCKET_UNIX] = "unix"};
    char path[48], line[512];
    snprintf(path, sizeof path, "/proc/%d/net/%s%s", task, names[table.protocol],
             table.family == AF_INET6 ? "6" : "");
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    for (struct socket_facts facts; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        if (socket_tables_parse(line, table.protocol, &facts))
            visitor.visit(visitor.context, &facts);
    }
    fclose(file);
}
