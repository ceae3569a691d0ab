#include "tui/commands/outputs.h"

#include "core/base/file.h"
#include "core/formats/save.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/say.h"

#include <sys/stat.h>

bool outputs_check(const struct options *options, struct error *error) {
    array_each (path, &options->outputs) {
        struct stat status;
        struct atomic_file file;
        if (strcmp(*path, "-") != 0)
            interrupts_survive_sigpipe();
        /* Opening and closing a FIFO would give its reader end of file. */
        if (stat(*path, &status) == 0 && S_ISFIFO(status.st_mode))
            continue;
        if (!atomic_file_open(&file, *path, error))
            return false;
        atomic_file_close(&file);
    }
    return true;
}

void outputs_list(const char *path, struct buffer *written) {
    buffer_format(written, "%s%s", written->count ? ", " : "",
                  strcmp(path, "-") ? path : "standard output");
}

bool outputs_save(struct selection *selection, const char *path, struct buffer *written) {
    struct error error;
    bool is_saved = save_selection(selection, path, &error);
    if (is_saved)
        outputs_list(path, written);
    else
        say("%s", error.message);
    return is_saved;
}
