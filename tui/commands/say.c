#include "tui/commands/say.h"

#include "core/base/file.h"
#include "core/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { LINE_BYTES = 2048 };

static int progress_width; /* Of the line now on the terminal. */

__attribute__((format(printf, 3, 0))) static void compose(char *line, size_t capacity,
                                                          const char *format, va_list arguments) {
    char raw[LINE_BYTES] = "proftop: ";
    vsnprintf(raw + strlen(raw), sizeof raw - strlen(raw), format, arguments);
    text_clean(line, capacity, raw, strlen(raw));
}

void say_progress_done(void) {
    if (progress_width)
        fprintf(stderr, "\r%*s\r", progress_width, "");
    progress_width = 0;
}

void say(const char *format, ...) {
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    compose(line, sizeof line, format, arguments);
    va_end(arguments);
    say_progress_done();
    fprintf(stderr, "%s\n", line);
}

void say_progress(const char *format, ...) {
    char line[LINE_BYTES];
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    va_list arguments;
    va_start(arguments, format);
    compose(line, size.ws_col >= 16 && size.ws_col < sizeof line ? size.ws_col : 80, format,
            arguments);
    va_end(arguments);
    progress_width = fprintf(stderr, "\r%-*s", progress_width, line) - 1;
}

int say_error(const struct error *error, int status) {
    say("%s", error->message);
    return status;
}

void say_notices(const struct model *model, size_t first, const char *path) {
    for (size_t i = first; i < model->notices.count; i++)
        say("%s%s%s", path ?: "", path ? ": " : "", model_text(model, model->notices.items[i]));
}

int say_result(struct buffer *text) {
    struct error error;
    say_progress_done();
    bool is_written = file_save("-", text, &error);
    array_free(text);
    return is_written ? EXIT_SUCCESS : say_error(&error, EXIT_FAILURE);
}
