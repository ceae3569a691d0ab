/* watch_cost SOCKET SECONDS: watches a live host for incidents as its collector would, on a
 * viewer's copy of the model, and prints the share of a core that this took, the number of looks,
 * and the longest time from one to the next. The collector's whole CPU time is too noisy to show so
 * little. */
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/server/incident_queue.h"
#include "core/stream/reader.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct model model;
static struct incident_queue queue = {.folder = "/nowhere"};

int main(int count, char **arguments) {
    struct sockaddr_un address = {AF_UNIX};
    struct stream_reader reader;
    struct error error;
    if (count != 3)
        return 2;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", arguments[1]);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return 1;
    model_init(&model, 32 << 20);
    model.host.has_probes = true;
    stream_reader_init(&reader, &model);
    incident_queue_start(&queue, &model, "rss>1T cpu>9000%,30s p99>1h", &error);
    int64_t length = strtol(arguments[2], NULL, 10) * 1000, now = 0, spent = 0;
    int64_t looks = 0, longest = 0;
    static char chunk[1 << 20];
    for (ssize_t got; now < length && (got = read(fd, chunk, sizeof chunk)) > 0;) {
        if (!stream_reader_feed(&reader, chunk, (size_t)got, &error))
            return 1;
        if (!reader.is_live || history_end(&model.history) == now)
            continue;
        now = history_end(&model.history);
        int64_t looked_to = queue.watch.looked_to, began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        incident_queue_tick(&queue, false);
        spent += clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
        looks += queue.watch.looked_to != looked_to;
        if (looked_to && queue.watch.looked_to != looked_to)
            longest = MAX(longest, now - looked_to);
    }
    printf("%f %f %f\n", percent(spent, now * MILLISECOND), (double)looks, (double)longest / 1000);
    return now < length;
}
