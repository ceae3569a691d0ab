/* proftop convert. */
#include "core/analysis/dataset.h"
#include "core/formats/load.h"
#include "core/formats/merge.h"
#include "tui/commands/cli_query.h"
#include "tui/commands/commands.h"
#include "tui/commands/outputs.h"
#include "tui/commands/say.h"

static bool read_input(const struct cli_query *cli_query, const char *path, struct model *model,
                       struct dataset *dataset, struct error *error) {
    if (!load_file(model, path, error))
        return false;
    say_notices(model, 0, path);
    return (cli_query_crop(cli_query->options, model, path, error) &&
            cli_query_choose(cli_query, model, dataset, error)) ||
           fail(error, "%s: %s", path, error->message);
}

/* `models` has one more than there are inputs, for their sum. A single input is not merged, so a
 * recording keeps its history. */
static bool select_inputs(struct cli_query *cli_query, struct model *models,
                          struct dataset *datasets, struct error *error) {
    const word_list *paths = &cli_query->options->paths;
    for (size_t i = 0; i < paths->count; i++)
        if (!read_input(cli_query, paths->items[i], &models[i], &datasets[i], error))
            return false;
    struct model *sum = &models[paths->count];
    if (paths->count > 1 && !(merge_models(sum, datasets, paths->count, error) &&
                              dataset_choose(datasets, sum, NULL, NULL, error)))
        return false;
    say_notices(sum, 0, NULL);
    return cli_query_select(cli_query, datasets, error);
}

static int save_all(const struct options *options, struct selection *selection) {
    struct buffer written = {0};
    bool is_done = true;
    array_each (path, &options->outputs)
        is_done &= outputs_save(selection, *path, &written);
    array_free(&written);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int convert_run(const struct options *options) {
    size_t count = options->paths.count + 1;
    struct model *models = memory_zeroed(count, sizeof *models);
    struct dataset *datasets = memory_zeroed(count, sizeof *datasets);
    for (size_t i = 0; i < count; i++)
        model_init(&models[i], MODEL_VIEWER_BUDGET);
    struct cli_query cli_query;
    struct error error;
    int status = cli_query_init(&cli_query, options, &error) && outputs_check(options, &error) &&
                         select_inputs(&cli_query, models, datasets, &error)
                     ? save_all(options, &cli_query.selection)
                     : say_error(&error, EXIT_FAILURE);
    cli_query_free(&cli_query);
    for (size_t i = 0; i < count; i++)
        model_free(&models[i]);
    free(models);
    free(datasets);
    return status;
}
