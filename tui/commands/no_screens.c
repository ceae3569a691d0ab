/* Stands in until tui/screen is linked. */
#include "tui/screen/screen.h"

__attribute__((weak)) bool screen_check_terminal(struct error *error) {
    return fail(error, "this build has no screens; use proftop report");
}

__attribute__((weak)) bool screen_run(struct source *source, const struct screen_start *start,
                                      struct error *error) {
    return screen_check_terminal(error);
}

__attribute__((weak)) bool screen_pick(struct candidate *chosen, struct error *error) {
    return screen_check_terminal(error);
}
