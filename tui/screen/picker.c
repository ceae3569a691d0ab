/* The list that `proftop` alone opens with. */
#include "tui/screen/screen.h"

#include "core/base/clock.h"
#include "tui/screen/terminal/terminal.h"
#include "tui/screen/widgets/editor.h"
#include "tui/screen/widgets/grid.h"

#include <curses.h>

enum { RELIST_SECONDS = 2 };
enum { VIA, PID, NAME, CPU, RSS, COMMAND, COLUMN_COUNT };

static const struct column columns[COLUMN_COUNT] = {
    [VIA] = {"VIA", CELL_TEXT, 6},
    [PID] = {"PID", CELL_ID, 7},
    [NAME] = {"NAME", CELL_TEXT, 12, .most = 20},
    [CPU] = {"CPU%", CELL_PERCENT, 5},
    [RSS] = {"RSS", CELL_AMOUNT, 7},
    [COMMAND] = {"COMMAND", CELL_TEXT, 10, .stretch = 1},
};

struct picker {
    candidates all;
    ARRAY(const struct candidate *) listed;
    struct grid grid;
    struct editor search;
    bool is_searching, is_done;
    const struct candidate *chosen;
};

static void list(struct picker *picker) {
    struct pattern pattern = {0};
    pattern_set(&pattern, picker->search.text, &(struct error){0});
    grid_clear(&picker->grid);
    picker->listed.count = 0;
    array_each (candidate, &picker->all) {
        if (!pattern_matches(&pattern, grid_text(&picker->grid, "%d", candidate->pid)) &&
            !pattern_matches(&pattern, candidate->name) &&
            !pattern_matches(&pattern, candidate->command))
            continue;
        union cell *cells = grid_add(&picker->grid, (uint64_t)candidate->pid,
                                     *candidate->socket ? STYLE_STRONG : STYLE_PLAIN);
        cells[VIA].text = *candidate->socket ? "socket" : "attach";
        cells[PID].number = candidate->pid;
        cells[NAME].text = candidate->name;
        cells[CPU].number = candidate->cpu_percent;
        cells[RSS].number = (double)candidate->rss_bytes;
        cells[COMMAND].text = candidate->command;
        array_push(&picker->listed, candidate);
    }
    grid_sort(&picker->grid);
    pattern_clear(&pattern);
}

static void draw(const struct picker *picker, struct rect screen) {
    static const char *const hints[][2] = {
        {"Enter", "watch"}, {"/", "search"}, {"< >", "sort"}, {"q", "quit"}};
    struct pen pen = pen_at(screen, 0);
    erase();
    pen_text(&pen, STYLE_STRONG, " proftop");
    pen_text(&pen, STYLE_PLAIN, "  Pick a process: those with a socket have every profile");
    grid_draw(&picker->grid);
    if (!picker->listed.count)
        pen_placeholder(picker->grid.area, "No process to show. Try 'proftop -- COMMAND'.");
    pen = pen_at(screen, screen.height - 1);
    if (picker->is_searching) {
        pen_text(&pen, STYLE_ACCENT, " Search: ");
        editor_draw(&picker->search, &pen);
    }
    for (size_t i = 0; i < COUNT_OF(hints) && !picker->is_searching; i++) {
        pen_format(&pen, STYLE_ACCENT, " %s", hints[i][0]);
        pen_format(&pen, STYLE_PLAIN, " %s ", hints[i][1]);
    }
    if (!picker->is_searching && *picker->search.text)
        pen_format(&pen, STYLE_CHIP, " search: %s ", picker->search.text);
    refresh();
}

static void take(struct picker *picker, const struct input *input) {
    enum action action = action_for_key(input->key);
    if (input->mouse.gesture && grid_mouse(&picker->grid, &input->mouse))
        action = ACTION_ENTER;
    if (input->key == KEY_ESCAPE || (action == ACTION_SEARCH && !picker->is_searching)) {
        picker->is_searching = action == ACTION_SEARCH;
        editor_start(&picker->search, "");
        list(picker);
    } else if (picker->is_searching && input->key >= ' ' && input->key != KEY_UP &&
               input->key != KEY_DOWN) {
        editor_key(&picker->search, input->key);
        list(picker);
    } else if (action == ACTION_ENTER && picker->is_searching) {
        picker->is_searching = false;
    } else if (action == ACTION_ENTER && picker->listed.count) {
        picker->chosen = picker->listed.items[grid_selected(&picker->grid)->index];
    } else {
        grid_act(&picker->grid, action);
    }
    picker->is_done =
        picker->chosen || (action == ACTION_QUIT && !(picker->is_searching && input->key == 'q'));
}

bool screen_pick(struct candidate *chosen, struct error *error) {
    struct picker picker = {.grid = {columns, COLUMN_COUNT, GRID_AS_ADDED, "bytes"}};
    if (!terminal_open(error))
        return false;
    input_init();
    for (int64_t due = 0; !picker.is_done && !terminal_must_end();) {
        if (clock_now() >= due) {
            picker.all.count = 0;
            candidates_list(&picker.all);
            list(&picker);
            due = clock_now() + RELIST_SECONDS * SECOND;
        }
        struct rect screen = terminal_area();
        grid_layout(&picker.grid, (struct rect){0, 1, screen.width, MAX(screen.height - 2, 0)});
        draw(&picker, screen);
        terminal_wait(NULL, 0, clock_timeout_ms(due));
        for (struct input input; !picker.is_done && input_read(&input);)
            take(&picker, &input);
    }
    *chosen = picker.chosen ? *picker.chosen : (struct candidate){0};
    grid_free(&picker.grid);
    array_free(&picker.listed);
    array_free(&picker.all);
    terminal_close();
    return true;
}
