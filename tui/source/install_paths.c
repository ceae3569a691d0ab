#include "tui/source/install_paths.h"

#include "core/base/buffer.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "tui/source/places.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* The loader splits LD_PRELOAD at the first two, and expands what follows the third. */
#define PRELOAD_SPECIALS " :$"

static bool find(const char *name, const char *installed, const char *built, struct path_text *path,
                 struct error *error) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return fail(error, "cannot read /proc/self/exe: %s; mount /proc", strerror(errno));
    int length = (int)(text_basename(self) - self);
    const char *places[] = {built, installed};
    struct buffer guess = {0};
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(places) && !is_found; i++) {
        guess.count = 0;
        buffer_format(&guess, "%.*s%s/%s", length, self, places[i], name);
        is_found = realpath(guess.items, path->text);
    }
    if (!is_found)
        error_set(error, "%s is missing; reinstall proftop", guess.items);
    array_free(&guess);
    return is_found;
}

/* The link stays, since the command's descendants may start programs long after we have gone. */
static bool link_from_plain_path(struct path_text *path, struct error *error) {
    struct path_text folder;
    if (!sockets_claim_folder(&folder, error))
        return false;
    struct buffer link = {0};
    buffer_format(&link, "%s/libproftop.so.%" PRIx64, folder.text,
                  map_hash(path->text, strlen(path->text)));
    bool is_linked = !strpbrk(link.items, PRELOAD_SPECIALS) &&
                     (symlink(path->text, link.items) == 0 || errno == EEXIST);
    if (is_linked)
        memcpy(path->text, link.items, link.count + 1);
    else
        error_set(error, "%s cannot be preloaded; move it to a path without spaces, ':' or '$'",
                  path->text);
    array_free(&link);
    return is_linked;
}

bool install_find_library(struct path_text *path, struct error *error) {
    return find("libproftop.so.0", LIBRARY_FROM_BINDIR, "../probes", path, error) &&
           (!strpbrk(path->text, PRELOAD_SPECIALS) || link_from_plain_path(path, error));
}

bool install_find_collector(struct path_text *path, struct error *error) {
    return find("proftop-collector", COLLECTOR_FROM_BINDIR, "../core", path, error);
}
