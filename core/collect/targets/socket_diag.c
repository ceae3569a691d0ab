#include "core/collect/targets/socket_diag.h"

#include "core/base/numbers.h"
#include "core/base/seccomp_trial.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <string.h>
#include <sys/socket.h>

/* Connections in time-wait, and those not yet established by a listener, have no descriptor. */
enum { TIME_WAIT = 6, SYN_RECEIVED = 3, NEW_SYN_RECEIVED = 12 };
#define STATES_WITH_DESCRIPTORS (~(1u << TIME_WAIT | 1u << SYN_RECEIVED | 1u << NEW_SYN_RECEIVED))

struct request {
    struct nlmsghdr header;
    union {
        struct inet_diag_req_v2 inet;
        struct unix_diag_req local;
    };
};

typedef void reply_reader(void *context, const struct nlmsghdr *reply);

static int open_netlink(void) {
    return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
}

static void try_netlink(void) {
    open_netlink();
}

int socket_diag_open(void) {
    return seccomp_trial_survives_calls(try_netlink) ? open_netlink() : -1;
}

/* Returns 0 or an errno. The kernel answers within our own calls, so there is nothing to wait for.
 */
static int ask(int diag, struct request *request, uint16_t flags, reply_reader *read_reply,
               void *context) {
    static _Alignas(struct nlmsghdr) char replies[32768];
    request->header =
        (struct nlmsghdr){sizeof *request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags};
    if (send(diag, request, sizeof *request, 0) < 0)
        return errno;
    for (ssize_t got; (got = recv(diag, replies, sizeof replies, 0)) > 0;) {
        for (size_t at = 0; at + NLMSG_HDRLEN <= (size_t)got;) {
            const struct nlmsghdr *reply = (const void *)(replies + at);
            if (reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR)
                return -*(const int *)NLMSG_DATA(reply);
            read_reply(context, reply);
            at += NLMSG_ALIGN(reply->nlmsg_len);
        }
        if (!(flags & NLM_F_DUMP))
            return 0;
    }
    return errno;
}

/* Copies at most `size` bytes of an attribute, which follow `fixed` bytes. Returns how many. */
static size_t copy_attribute(const struct nlmsghdr *reply, size_t fixed, uint16_t type, void *value,
                             size_t size) {
    for (size_t at = NLMSG_SPACE(fixed); at + sizeof(struct rtattr) <= reply->nlmsg_len;) {
        const struct rtattr *attribute = (const void *)((const char *)reply + at);
        if (attribute->rta_type == type) {
            size = MIN(size, attribute->rta_len - sizeof *attribute);
            memcpy(value, attribute + 1, size);
            return size;
        }
        at += RTA_ALIGN(attribute->rta_len);
    }
    return 0;
}

struct listing {
    enum socket_protocol protocol;
    struct socket_visitor visitor;
};

static void list_inet(void *context, const struct nlmsghdr *reply) {
    const struct listing *listing = context;
    const struct inet_diag_msg *row = NLMSG_DATA(reply);
    struct socket_facts facts = {
        .inode = row->idiag_inode,
        .protocol = listing->protocol,
        .state = row->idiag_state,
        .local = endpoint_make(row->idiag_family, row->id.idiag_src, ntohs(row->id.idiag_sport)),
        .peer = endpoint_make(row->idiag_family, row->id.idiag_dst, ntohs(row->id.idiag_dport)),
    };
    listing->visitor.visit(listing->visitor.context, &facts);
}

static void list_unix(void *context, const struct nlmsghdr *reply) {
    const struct listing *listing = context;
    const struct unix_diag_msg *row = NLMSG_DATA(reply);
    char path[UNIX_NAME_BYTES], name[UNIX_NAME_BYTES];
    uint32_t peer = 0;
    size_t size = copy_attribute(reply, sizeof *row, UNIX_DIAG_NAME, path, sizeof path);
    copy_attribute(reply, sizeof *row, UNIX_DIAG_PEER, &peer, sizeof peer);
    struct socket_facts facts = {.inode = row->udiag_ino,
                                 .protocol = SOCKET_UNIX,
                                 .state = row->udiag_state,
                                 .peer_inode = peer,
                                 .name = unix_name_format(path, size, name)};
    listing->visitor.visit(listing->visitor.context, &facts);
}

bool socket_diag_list(int diag, struct socket_table table, struct socket_visitor visitor) {
    struct listing listing = {table.protocol, visitor};
    if (table.protocol == SOCKET_UNIX) {
        struct request request = {.local = {.sdiag_family = AF_UNIX,
                                            .udiag_states = ~0u,
                                            .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER}};
        return !ask(diag, &request, NLM_F_DUMP, list_unix, &listing);
    }
    struct request request = {
        .inet = {.sdiag_family = (uint8_t)table.family,
                 .sdiag_protocol = table.protocol == SOCKET_TCP ? IPPROTO_TCP : IPPROTO_UDP,
                 .idiag_states = STATES_WITH_DESCRIPTORS}};
    return !ask(diag, &request, NLM_F_DUMP, list_inet, &listing);
}

struct tcp_reply {
    struct inet_diag_msg row;
    struct tcp_info info;
};

static void keep_reply(void *context, const struct nlmsghdr *reply) {
    struct tcp_reply *kept = context;
    memcpy(&kept->row, NLMSG_DATA(reply), sizeof kept->row);
    copy_attribute(reply, sizeof kept->row, INET_DIAG_INFO, &kept->info, sizeof kept->info);
}

/* Finds the socket that a packet from `peer` would reach: a connection, or else a listener. */
static int find_tcp(int diag, const struct endpoint *local, const struct endpoint *peer,
                    struct tcp_reply *reply) {
    bool is_four = IN6_IS_ADDR_V4MAPPED(&local->address);
    size_t first = is_four ? 3 : 0, size = sizeof local->address - first * sizeof(uint32_t);
    struct request request = {
        .inet = {.sdiag_family = is_four ? AF_INET : AF_INET6,
                 .sdiag_protocol = IPPROTO_TCP,
                 .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                 .idiag_states = ~0u,
                 .id = {.idiag_sport = htons(local->port),
                        .idiag_dport = htons(peer->port),
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    memcpy(request.inet.id.idiag_src, &local->address.s6_addr32[first], size);
    memcpy(request.inet.id.idiag_dst, &peer->address.s6_addr32[first], size);
    *reply = (struct tcp_reply){0};
    return ask(diag, &request, 0, keep_reply, reply);
}

/* Less than a segment is unsent, though the peer has room for it, and an ACK is awaited. Kernels
 * before 5.4 do not tell the room. */
static bool is_held_back(const struct tcp_info *info) {
    return info->tcpi_unacked && info->tcpi_notsent_bytes && !info->tcpi_retransmits &&
           info->tcpi_notsent_bytes < info->tcpi_snd_mss &&
           info->tcpi_unacked < info->tcpi_snd_cwnd &&
           (!info->tcpi_snd_wnd || info->tcpi_snd_wnd > info->tcpi_notsent_bytes);
}

/* One large request is many segments too, but full ones. */
static bool is_one_way(const struct tcp_info *info) {
    enum { MANY_MESSAGES = 16 };
    return !info->tcpi_data_segs_in && info->tcpi_data_segs_out >= MANY_MESSAGES &&
           info->tcpi_bytes_acked / info->tcpi_data_segs_out < info->tcpi_snd_mss / 2;
}

enum traffic socket_diag_traffic(int diag, const struct socket_facts *facts) {
    /* The first is one kernel tick, where those are longest. */
    enum { RIGHT_AFTER_MS = 10, DELAYED_ACK_MS = 50, FRESH_REPLY_MS = 250 };
    struct tcp_reply reply;
    const struct tcp_info *info = &reply.info;
    if (find_tcp(diag, &facts->local, &facts->peer, &reply) ||
        reply.row.idiag_inode != facts->inode)
        return TRAFFIC_UNKNOWN;
    if (reply.row.idiag_state == SOCKET_SYN_SENT)
        return TRAFFIC_SENT;
    if (!info->tcpi_data_segs_out)
        return TRAFFIC_RECEIVED;
    if (is_one_way(info))
        return TRAFFIC_ONE_WAY;
    if (is_held_back(info))
        return TRAFFIC_HELD;
    uint32_t since_sent = info->tcpi_last_data_sent, since_received = info->tcpi_last_data_recv;
    /* The reply that ends a wait may come while the wait is looked at, or while its thread has no
     * CPU to read it on. It was owed until then. */
    if (reply.row.idiag_rqueue && since_received < FRESH_REPLY_MS)
        return TRAFFIC_SENT;
    /* These ages are in kernel ticks. Within one tick, we spoke last if the peer has yet to
     * acknowledge it, or has sent less often. */
    bool spoke_last = since_sent == since_received
                          ? info->tcpi_unacked || info->tcpi_data_segs_out > info->tcpi_data_segs_in
                          : since_sent < since_received;
    if (spoke_last)
        return since_sent >= TRAFFIC_SILENT_MS    ? TRAFFIC_SILENT
               : since_sent >= TRAFFIC_OVERDUE_MS ? TRAFFIC_OVERDUE
                                                  : TRAFFIC_SENT;
    bool is_prompt = since_sent - since_received <= RIGHT_AFTER_MS;
    return is_prompt && since_received <= DELAYED_ACK_MS ? TRAFFIC_ANSWERED : TRAFFIC_RECEIVED;
}
