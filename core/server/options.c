#include "core/server/options.h"

#include "core/base/numbers.h"
#include "probes/protocol/collector_protocol.h"

#include <stdio.h>
#include <stdlib.h>

bool collector_options_parse(struct collector_options *options, int argc, char **argv) {
    *options = (struct collector_options){
        .history_bytes = (size_t)HISTORY_MIB_DEFAULT << 20,
        .hz = HZ_DEFAULT,
        .probes = PROBES_ALL,
        .awaits_viewer = getenv("PROFTOP_AWAIT_VIEWER"),
    };
    bool is_good = argc % 2 == 1;
    for (int i = 1; is_good && i < argc; i += 2) {
        const char *flag = argv[i], *value = argv[i + 1];
        long number = strtol(value, NULL, 10);
        if (strcmp(flag, "--socket") == 0)
            options->socket = value;
        else if (strcmp(flag, "--attach") == 0)
            options->attach = (pid_t)number;
        else if (strcmp(flag, "--output") == 0)
            options->output = value;
        else if (strcmp(flag, "--incidents") == 0)
            options->incidents = value;
        else if (strcmp(flag, "--when") == 0)
            options->when = value;
        else if (strcmp(flag, "--history") == 0)
            options->history_bytes = (size_t)CLAMP(number, 1, HISTORY_MIB_MAX) << 20;
        else if (strcmp(flag, "--hz") == 0)
            options->hz = (uint32_t)CLAMP(number, 1, HZ_MAX);
        else
            is_good = strcmp(flag, "--probes") == 0 && probes_parse(value, &options->probes);
    }
    if (is_good && !options->socket != !(options->attach > 0))
        return true;
    fputs("proftop-collector is started by libproftop and by proftop, not by hand; see proftop "
          "--help\n",
          stderr);
    return false;
}
