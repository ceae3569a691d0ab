/* Four processes joined by pipes. The third asks a slow peer about each record, and so sets the
 * pace. In the twin the peer is quick, and records come by a timer. */
#include <sys/prctl.h>

#include "gallery/serving.h"

static char record[4096];
static bool sick;

KEEP_NAME static void geocode(int peer) {
    CHECK(PUT(peer) && GET(peer), "the peer left");
}

static bool take(void) {
    return fread(record, sizeof record, 1, stdin) == 1;
}
static bool give(void) {
    return fwrite(record, sizeof record, 1, stdout) == 1 && !fflush(stdout);
}

KEEP_NAME static void extract(void) {
    while (give())
        if (!sick)
            SLEEP(40);
}

KEEP_NAME static void clean(void) {
    while (take() && give())
        COMPUTE(0.3);
}

KEEP_NAME static void enrich(void) {
    int peer = connect_with("geocoder");
    while (take() && give())
        geocode(peer);
}

/* Starts a stage that reads our stdin, and makes its output our stdin. */
static void add_stage(const char *name, void (*stage)(void)) {
    int ends[2];
    CHECK(pipe(ends) == 0, "pipe: %m");
    bool is_stage = fork() == 0;
    dup2(ends[is_stage], is_stage ? STDOUT_FILENO : STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    if (is_stage) {
        prctl(PR_SET_NAME, name);
        stage();
        _exit(0);
    }
}

int main(int argc, char **argv) {
    sick = is_sick(argv);
    if (has_argument(argv, "outside"))
        be_peer(listen_as("geocoder"), sick ? 30 : 0);
    add_stage("extract", extract);
    add_stage("clean", clean);
    add_stage("enrich", enrich);
    while (take())
        COMPUTE(0.2);
}
