/* A table of sessions. The healthy twin expires the oldest, so it fills and holds. */
#include "gallery.h"

enum { SESSION_SIZE = 8 << 10, KEPT_SESSIONS = 1500 };

struct session {
    struct session *newer;
    char state[SESSION_SIZE];
};

static struct session *oldest, *newest;
static int session_count;

KEEP_NAME static void open_session(void) {
    struct session *session = malloc(sizeof *session);
    CHECK(session, "out of memory");
    memset(session->state, 1, sizeof session->state);
    session->newer = NULL;
    *(newest ? &newest->newer : &oldest) = session;
    newest = session;
    session_count++;
}

KEEP_NAME static void expire_sessions(void) {
    for (; oldest && session_count > KEPT_SESSIONS; session_count--) {
        struct session *expired = oldest;
        oldest = expired->newer;
        free(expired);
    }
}

int main(int argc, char **argv) {
    bool healthy = has_argument(argv, "healthy");
    say_ready();
    for (;;) {
        for (int i = 0; i < 8; i++)
            open_session();
        if (healthy)
            expire_sessions();
        sleep_ms(20);
    }
}
