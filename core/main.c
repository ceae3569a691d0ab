#include "core/server/collector.h"
#include "core/symbols/debug_worker.h"

#include <string.h>

int main(int argc, char **argv) {
    struct collector_options options;
    if (argc == 3 && strcmp(argv[1], DEBUG_WORKER_FLAG) == 0)
        return debug_worker_main(argv[2]);
    if (!collector_options_parse(&options, argc, argv))
        return 2;
    collector_run(&options);
    return 0;
}
