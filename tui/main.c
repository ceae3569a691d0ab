#include "tui/commands/help.h"
#include "tui/commands/say.h"

#include <fcntl.h>
#include <unistd.h>

/* Keeps a socket or file of ours from taking the number of a closed standard stream. A launched
 * command still finds that stream closed. */
static void reserve_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int run(const struct options *options) {
    struct buffer text = {0};
    if (options->wants_help)
        help_write(options->command, &text);
    else if (options->wants_version)
        buffer_add_text(&text, "proftop " PACKAGE_VERSION "\n");
    else
        return options->command->run(options);
    return say_result(&text);
}

int main(int argc, char **argv) {
    struct options options;
    struct error error;
    reserve_standard_streams();
    int status = options_parse(&options, argv + (argc > 0), &error) ? run(&options)
                                                                    : say_error(&error, EXIT_USAGE);
    options_free(&options);
    return status;
}
