/* The reading of systemd's files, for a user's service whose folders are the test's own. */
#include "tests/unit/probes/scratch.h"

#include "probes/systemd/service_unit.h"

#include <unistd.h>

#define UNIT "systemd/user/proftop-unit@one.service"
#define TEMPLATE "systemd/user/proftop-unit@.service"

/* `files` are pairs of a name and a text. */
static struct service_unit read_files(const char *const *files) {
    struct scratch scratch;
    struct service_unit unit = {0};
    char group[] = "/user.slice/user@1000.service/app.slice/proftop-unit@one.service", entry[100];
    scratch_open(&scratch);
    for (; *files; files += 2)
        scratch_write(&scratch, files[0], files[1]);
    snprintf(entry, sizeof entry, "XDG_CONFIG_HOME=%s", scratch.folder);
    char **saved = environ, *own[] = {entry, NULL};
    environ = own;
    service_unit_read_files(&unit, group);
    environ = saved;
    scratch_close(&scratch);
    return unit;
}

#define WITH(...) read_files((const char *[]){__VA_ARGS__, NULL})

TEST(probes_unit_guesses_its_main_pid_only_when_forking_without_a_file) {
    assert_true(WITH(UNIT, "[Service]\n Type = forking \r\n#PIDFile=/x").guesses_main_pid);
    assert_false(WITH(UNIT, "Type=simple\n").guesses_main_pid);
    assert_false(WITH(UNIT, "Type=forking\nPIDFile=/x\n").guesses_main_pid);
    assert_true(WITH(UNIT, "Type=forking\nPIDFile=/x\nPIDFile=\n").guesses_main_pid);
    assert_false(WITH(UNIT, "Type=forking\nGuessMainPID=off\n").guesses_main_pid);
    assert_false(WITH(UNIT, "ExecStart=/x \\\nType=forking\n").guesses_main_pid);
}

TEST(probes_unit_filter_lists_combine_as_in_systemd) {
    static const struct {
        const char *text;
        bool kills_clone, kills_write;
    } cases[] = {
        {"", false, false},
        {"SystemCallFilter=@system-service", false, false},
        {"SystemCallFilter=@basic-io clone3", true, false},
        {"SystemCallFilter=~@process", true, false},
        {"SystemCallFilter=~clone:EPERM write", false, true},
        {"SystemCallFilter=read\nSystemCallErrorNumber=EPERM", false, false},
        {"SystemCallFilter=~clone:kill\nSystemCallErrorNumber=EPERM", true, false},
        {"SystemCallFilter=@system-service\nSystemCallFilter=~write", false, true},
        {"SystemCallFilter=read\nSystemCallFilter=", false, false},
        {"SystemCallFilter=read \\\n# A comment\n  clone", false, true},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct service_unit unit = WITH(UNIT, cases[i].text);
        assert_int_equal(unit.kills_clone, cases[i].kills_clone);
        assert_int_equal(unit.kills_write, cases[i].kills_write);
    }
}

TEST(probes_unit_drop_ins_apply_in_the_order_of_their_names) {
    assert_true(WITH(TEMPLATE, "Type=forking").guesses_main_pid);
    assert_false(WITH(TEMPLATE, "Type=forking", UNIT, "").guesses_main_pid);
    assert_true(WITH(UNIT, "", UNIT ".d/1.conf", "Type=simple",
                     "systemd/user/proftop-.service.d/2.conf", "Type=forking", UNIT ".d/3.conf.old",
                     "Type=simple")
                    .guesses_main_pid);
    /* Of two with one name, only the more specific counts. */
    assert_false(WITH(UNIT, "", UNIT ".d/1.conf", "", TEMPLATE ".d/1.conf", "Type=forking")
                     .guesses_main_pid);
}
