/* What the options ask of a model: which profile, how filtered, and against which baseline. */
#pragma once

#include "tui/commands/options.h"

struct cli_query {
    const struct options *options;
    struct pattern thread, focus, hide;
    struct model base;
    int32_t pid; /* Only this process; 0 for all. */
    struct selection selection;
};

/* Loads the baseline. Free the query even after a failure. */
bool cli_query_init(struct cli_query *cli_query, const struct options *options,
                    struct error *error);
void cli_query_free(struct cli_query *cli_query);
struct sample_filter cli_query_filter(const struct cli_query *cli_query);
/* Picks the profile, and refuses one that this source cannot give. */
bool cli_query_choose(const struct cli_query *cli_query, const struct model *model,
                      struct dataset *dataset, struct error *error);
/* Warns of a key in --tag or --group that the model lacks, or holds only in part. */
void cli_query_check_tags(const struct options *options, const struct model *model);
/* Says how --slower-than is rounded, and which turns it cannot see. */
void cli_query_explain_threshold(const struct options *options, const struct model *model,
                                 int32_t pid);
/* Fills in the selection. */
bool cli_query_select(struct cli_query *cli_query, const struct dataset *dataset,
                      struct error *error);
/* Cuts the history down to what --last, or --from and --to, ask for. `path` may be NULL; it names
 * the model in a warning. */
bool cli_query_crop(const struct options *options, struct model *model, const char *path,
                    struct error *error);
