#include "tests/unit/probes/scratch.h"

#include "probes/session/endpoint.h"

#include <errno.h>
#include <unistd.h>

static const char *choose_under(struct endpoint *endpoint, const char *variable,
                                const char *folder) {
    char entry[100], fallback[100];
    snprintf(entry, sizeof entry, "%s=%s", variable, folder);
    snprintf(fallback, sizeof fallback, "TMPDIR=%s/missing", folder);
    char **saved = environ, *own[] = {entry, fallback, NULL};
    environ = own;
    const char *problem = endpoint_choose(endpoint, NULL);
    environ = saved;
    return problem;
}

TEST(probes_endpoint_defaults_to_a_private_folder) {
    struct scratch scratch;
    struct endpoint endpoint = {0};
    char path[200];
    scratch_open(&scratch);
    assert_null(choose_under(&endpoint, "TMPDIR", scratch.folder));
    snprintf(path, sizeof path, "%s/proftop-%u/%d.sock", scratch.folder, geteuid(), getpid());
    assert_string_equal(endpoint.path, path);
    assert_null(choose_under(&endpoint, "XDG_RUNTIME_DIR", scratch.folder));
    snprintf(path, sizeof path, "%s/proftop/%d.sock", scratch.folder, getpid());
    assert_string_equal(endpoint.path, path);
    *strrchr(path, '/') = '\0';
    assert_int_equal(chmod(path, 0750), 0);
    assert_non_null(choose_under(&endpoint, "XDG_RUNTIME_DIR", scratch.folder));
    scratch_close(&scratch);
}

TEST(probes_endpoint_path_is_never_cut) {
    struct endpoint endpoint = {0};
    char path[120] = "/";
    for (size_t length = 2; length < sizeof path; length++) {
        path[length - 1] = 'x';
        assert_int_equal(endpoint_choose(&endpoint, path) == NULL, length <= 107);
        assert_true(length > 107 || strcmp(endpoint.path, path) == 0);
    }
}

TEST(probes_endpoint_replaces_a_stale_socket_and_nothing_else) {
    struct scratch scratch;
    struct endpoint first = {0}, second = {0};
    int viewers, joiners;
    scratch_open(&scratch);
    const char *path = scratch_write(&scratch, "socket", "");
    assert_null(endpoint_choose(&first, path));
    assert_null(endpoint_choose(&second, path));
    assert_int_equal(endpoint_listen(&first, &viewers, &joiners), -ENOTSOCK);
    unlink(path);
    assert_int_equal(endpoint_connect(&second), -ENOENT);
    assert_int_equal(endpoint_listen(&first, &viewers, &joiners), 0);
    assert_int_equal(endpoint_listen(&second, &(int){0}, &(int){0}), -EADDRINUSE);
    assert_int_equal(close(endpoint_connect(&second)), 0);
    assert_string_equal(second.join_name, first.join_name);
    assert_int_equal(second.collector_pid, getpid());
    close(viewers);
    close(joiners);
    assert_int_equal(endpoint_listen(&second, &viewers, &joiners), 0);
    close(viewers);
    close(joiners);
    scratch_close(&scratch);
}
