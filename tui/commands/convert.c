/* proftop convert. */
#include "core/analysis/subject.h"
#include "core/formats/load.h"
#include "core/formats/merge.h"
#include "tui/commands/commands.h"
#include "tui/commands/outputs.h"
#include "tui/commands/question.h"
#include "tui/commands/say.h"

static bool read_input(const struct question *question, const char *path, struct model *model,
                       struct subject *subject, struct error *error) {
    if (!load_file(model, path, error))
        return false;
    say_notices(model, 0, path);
    return (question_crop(question, model, error) &&
            question_choose(question, model, subject, error)) ||
           fail(error, "%s: %s", path, error->message);
}

/* `models` has one more than there are inputs, for their sum. A single input is not merged, so a
 * recording keeps its history. */
static bool select_inputs(struct question *question, struct model *models, struct subject *subjects,
                          struct error *error) {
    const word_list *paths = &question->options->paths;
    for (size_t i = 0; i < paths->count; i++)
        if (!read_input(question, paths->items[i], &models[i], &subjects[i], error))
            return false;
    struct model *sum = &models[paths->count];
    if (paths->count > 1 && !(merge_models(sum, subjects, paths->count, error) &&
                              subject_choose(subjects, sum, NULL, NULL, error)))
        return false;
    say_notices(sum, 0, NULL);
    return question_answer(question, subjects, error);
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
    struct subject *subjects = memory_zeroed(count, sizeof *subjects);
    for (size_t i = 0; i < count; i++)
        model_init(&models[i], MODEL_VIEWER_BUDGET);
    struct question question;
    struct error error;
    int status = question_init(&question, options, &error) && outputs_check(options, &error) &&
                         select_inputs(&question, models, subjects, &error)
                     ? save_all(options, &question.selection)
                     : say_error(&error, EXIT_FAILURE);
    question_free(&question);
    for (size_t i = 0; i < count; i++)
        model_free(&models[i]);
    free(models);
    free(subjects);
    return status;
}
