#include "tests/unit/unit.h"

#include "probes/base/environment.h"
#include "probes/base/settings.h"

#include <stdio.h>
#include <unistd.h>

/* The settings as plain numbers: clang cannot pass an atomic member of a temporary. */
struct values {
    uint32_t hz, probes, heap_rate, heap_rate_adapts, history_mib, sampler;
    const char *socket;
};

static struct values read_from(char **environment) {
    struct settings settings;
    char **saved = environ;
    environ = environment;
    settings_read(&settings, false);
    environ = saved;
    struct ring_settings *sampling = &settings.sampling;
    return (struct values){
        sampling->hz,         sampling->probes, sampling->heap_rate, sampling->heap_rate_adapts,
        settings.history_mib, settings.sampler, settings.socket};
}

#define WITH(...) read_from((char *[]){__VA_ARGS__, NULL})

TEST(probes_settings_that_are_unset_or_empty_have_their_defaults) {
    struct values settings = WITH("PROFTOP_HZ=", "PROFTOP_SOCKET=", "PROFTOP_HZZ=5");
    assert_int_equal(settings.hz, 99);
    assert_int_equal(settings.probes, PROBES_ALL);
    assert_int_equal(settings.heap_rate, 512 * 1024);
    assert_true(settings.heap_rate_adapts);
    assert_int_equal(settings.history_mib, 32);
    assert_int_equal(settings.sampler, SAMPLER_AUTO);
    assert_null(settings.socket);
}

TEST(probes_settings_take_exactly_the_numbers_in_range) {
    for (unsigned hz = 0; hz < 1100; hz++) {
        char entry[32];
        snprintf(entry, sizeof entry, "PROFTOP_HZ=%u", hz);
        assert_int_equal(WITH(entry).hz, hz >= 1 && hz <= 1000 ? hz : 99);
    }
    /* The last two are 5 more than 2^32 and 2^64. */
    char *bad[] = {"PROFTOP_HZ=-5",  "PROFTOP_HZ=5x",         "PROFTOP_HZ= 5",
                   "PROFTOP_HZ=5.0", "PROFTOP_HZ=4294967301", "PROFTOP_HZ=18446744073709551621"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(WITH(bad[i]).hz, 99);
}

TEST(probes_settings_fix_the_heap_rate_only_where_it_is_valid) {
    assert_false(WITH("PROFTOP_HEAP_RATE=0").heap_rate_adapts);
    assert_int_equal(WITH("PROFTOP_HEAP_RATE=0").heap_rate, 0);
    assert_true(WITH("PROFTOP_HEAP_RATE=1k").heap_rate_adapts);
}

TEST(probes_settings_take_a_list_of_probes_whole_or_not_at_all) {
    assert_int_equal(WITH("PROFTOP_PROBES=wall,mutex").probes,
                     PROBE_CPU | PROBE_OFFCPU | PROBE_LOCKS);
    assert_int_equal(WITH("PROFTOP_PROBES=none").probes, 0);
    assert_int_equal(WITH("PROFTOP_PROBES=cpu,").probes, PROBES_ALL);
    assert_int_equal(WITH("PROFTOP_PROBES=cpu,hea").probes, PROBES_ALL);
    assert_int_equal(WITH("PROFTOP_SAMPLER=perf").sampler, SAMPLER_PERF);
    assert_int_equal(WITH("PROFTOP_SAMPLER=perfect").sampler, SAMPLER_AUTO);
}

TEST(probes_settings_tell_a_format_by_the_end_of_its_name) {
    assert_int_equal(settings_format_of("a.svg.pb.gz"), FORMAT_PPROF);
    assert_int_equal(settings_format_of("/x/.proftop"), FORMAT_RECORDING);
    assert_int_equal(settings_format_of("a.gz"), -1);
    assert_int_equal(settings_format_of(""), -1);
    assert_string_equal(settings_check_output("/dev/null/a.svg"), "Not a directory");
}

TEST(probes_environment_export_replaces_or_appends) {
    char **saved = environ, *own[] = {"AB=1", "A=2", NULL};
    environ = own;
    environment_export("A=3");
    environment_export("B=4");
    char **result = environ;
    environ = saved;
    assert_string_equal(result[0], "AB=1");
    assert_string_equal(result[1], "A=3");
    assert_string_equal(result[2], "B=4");
    assert_null(result[3]);
}
