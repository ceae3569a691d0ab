#include "core/collect/targets/socket_facts.h"

#include "core/base/memory.h"
#include "core/base/numbers.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

struct endpoint endpoint_make(int family, const void *address, uint16_t port) {
    struct endpoint endpoint = {.address.s6_addr32[2] = htonl(0xffff), .port = port};
    if (family == AF_INET)
        memcpy(&endpoint.address.s6_addr32[3], address, sizeof(struct in_addr));
    else
        memcpy(&endpoint.address, address, sizeof endpoint.address);
    return endpoint;
}

bool endpoint_of_address(const struct sockaddr_storage *address, struct endpoint *endpoint) {
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    memcpy(&four, address, sizeof four);
    memcpy(&six, address, sizeof six);
    if (address->ss_family == AF_INET)
        *endpoint = endpoint_make(AF_INET, &four.sin_addr, ntohs(four.sin_port));
    else if (address->ss_family == AF_INET6)
        *endpoint = endpoint_make(AF_INET6, &six.sin6_addr, ntohs(six.sin6_port));
    return address->ss_family == AF_INET || address->ss_family == AF_INET6;
}

bool endpoint_is_wildcard(const struct endpoint *endpoint) {
    return IN6_IS_ADDR_V4MAPPED(&endpoint->address) ? !endpoint->address.s6_addr32[3]
                                                    : IN6_IS_ADDR_UNSPECIFIED(&endpoint->address);
}

void endpoint_format(const struct endpoint *endpoint, char text[ENDPOINT_TEXT_BYTES]) {
    char address[INET6_ADDRSTRLEN];
    bool is_four = IN6_IS_ADDR_V4MAPPED(&endpoint->address);
    inet_ntop(is_four ? AF_INET : AF_INET6, &endpoint->address.s6_addr32[is_four ? 3 : 0], address,
              sizeof address);
    if (endpoint->port)
        snprintf(text, ENDPOINT_TEXT_BYTES, is_four ? "%s:%u" : "[%s]:%u", address, endpoint->port);
    else
        snprintf(text, ENDPOINT_TEXT_BYTES, "%s", address);
}

const char *unix_name_format(const char *path, size_t size, char name[UNIX_NAME_BYTES]) {
    size = MIN(size, UNIX_NAME_BYTES - 1);
    if (size && path[0])
        size = strnlen(path, size);
    /* An abstract name begins with a NUL, and some programs pad theirs with more. */
    while (size && !path[size - 1])
        size--;
    for (size_t i = 0; i < size; i++)
        name[i] = (char)(path[i] ?: '@');
    name[size] = '\0';
    return size ? name : NULL;
}

const char *socket_state_name(enum socket_state state) {
    static const char *const names[] = {NULL,         "established", "syn-sent",  "syn-recv",
                                        "fin-wait-1", "fin-wait-2",  "time-wait", "unconnected",
                                        "close-wait", "last-ack",    "listening", "closing"};
    return state < COUNT_OF(names) ? names[state] : NULL;
}
