#include "core/findings/nagle.h"

#include "core/base/clock.h"
#include "core/findings/causes.h"
#include "core/findings/rules.h"

/* Linux delays an ACK by 40 ms, and its timer runs up to two ticks late. */
static const double DELAYED_ACK_FROM = 38 * MILLISECOND, DELAYED_ACK_TO = 48 * MILLISECOND;
/* A reply in two parts wakes its reader twice, and a pause between requests makes three times. */
enum { MOST_WAKES_A_REPLY = 4 };
/* Five replies a second that are each 40 ms late. */
static const double HELD_REPLIES_LOAD = 0.2;

bool nagle_holds_requests(const struct loss *loss) {
    return loss_traffic_share(loss, TRAFFIC_HELD) > 0.5;
}

static bool is_delayed_ack(double wait) {
    return wait >= DELAYED_ACK_FROM && wait <= DELAYED_ACK_TO;
}

void nagle_tell(const struct scene *scene, const struct loss *loss, struct finding *finding) {
    const struct activity *wait = &loss->largest;
    if (!wait_is_on(scene, wait, "tcp") || wait->state == STATE_WRITE)
        return;
    if (nagle_holds_requests(loss))
        finding_say(finding, " The peer is not to blame: Nagle's algorithm holds back part of each "
                             "request for a delayed ACK (40 ms). Set TCP_NODELAY, or write once.");
    /* A look that comes as the wait ends finds other traffic, so a few must be allowed. */
    else if (loss_traffic_share(loss, TRAFFIC_ANSWERED) > 0.75 &&
             loss_mean_wait(loss) >= DELAYED_ACK_FROM / MOST_WAKES_A_REPLY)
        finding_say(finding, " Replies begin at once and end late, probably from Nagle's algorithm "
                             "at the peer (40 ms): set TCP_NODELAY there.");
    else if (loss->by_traffic[TRAFFIC_UNKNOWN] > 0.99 * loss->time && wait->state == STATE_READ &&
             (is_delayed_ack(loss_mean_wait(loss)) ||
              is_delayed_ack(loss->time / MAX(loss->turns, 1))))
        finding_say(finding, " Each takes about 40 ms, which may be Nagle's algorithm and not a "
                             "slow peer: try TCP_NODELAY.");
}

static bool has_held_reply(const struct scene *scene, const struct activity *wait) {
    return wait->awaited == AWAITED_WORK && wait->by_traffic[TRAFFIC_HELD] > 0;
}

/* Its clients wait, while the server itself looks idle. */
void rule_held_replies(const struct scene *scene, finding_list *found) {
    loss_list losses = {0};
    losses_list(scene, has_held_reply, HELD_REPLIES_LOAD, &losses);
    array_each (loss, &losses) {
        double held = loss->by_traffic[TRAFFIC_HELD];
        if (held < HELD_REPLIES_LOAD * scene->length)
            continue;
        struct finding finding = {
            FINDING_WAIT,
            .is_problem = true,
            .weight = held / scene->length,
            .subject = loss->largest.on,
            .range = scene->range,
            .place = loss->place,
            .target = loss->largest.on,
            .evidence = {"offcpu", NULL, TAG_TRAFFIC, traffic_name(TRAFFIC_HELD), scene->pid,
                         scene->range},
        };
        finding_say(&finding,
                    "Nagle's algorithm holds back part of a reply for a delayed ACK (40 ms), in "
                    "%.0f%% of the time spent waiting for %.60s%s. Set TCP_NODELAY, or write once.",
                    100 * held / loss->time, model_text(scene->model, finding.target),
                    place_clause(scene->model, "in", loss->place).text);
        finding_add_figure(&finding, "lost_ms", held / MILLISECOND);
        array_push(found, finding);
    }
    array_free(&losses);
}
