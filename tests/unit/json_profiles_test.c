/* speedscope's JSON and V8's .cpuprofile. Single quotes stand for double ones. */
#include "tests/unit/fixture.h"

#include "core/analysis/readings.h"

static struct buffer json_of(const char *start, const char *middle, const char *end) {
    struct buffer text = {0};
    buffer_format(&text, "%s%s%s", start, middle, end);
    for (char *quote = text.items; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

static struct buffer speedscope(const char *profiles) {
    return json_of("{'profiles':[", profiles,
                   "],'shared':{'frames':[{'name':'a','file':'a.py','line':3},{'name':'b'}]}}");
}

static struct buffer cpuprofile(const char *rest) {
    return json_of("{'nodes':[{'id':1,'callFrame':{'functionName':'(root)'},'children':[2,4]},"
                   "{'id':2,'callFrame':{'functionName':'','url':'file:///x/a.js','lineNumber':0},"
                   "'hitCount':2},{'id':4,'callFrame':{'functionName':'(idle)'}},"
                   "{'id':3,'parent':2,'callFrame':{'functionName':'f'},'hitCount':5}",
                   rest, "}");
}

static struct fixture *load(struct buffer text) {
    struct fixture *file = fixture_load(text.items, text.count);
    array_free(&text);
    return file;
}

static void assert_bad(struct buffer text, const char *cause) {
    assert_refused(text.items, text.count, cause);
    array_free(&text);
}

#define SAMPLED(name, unit, rest) "{'type':'sampled','name':'" name "','unit':'" unit "'," rest "}"
#define EVENTED(unit, events) \
    "{'type':'evented','unit':'" unit "','startValue':100,'endValue':200,'events':[" events "]}"
#define OPEN(frame, at) "{'type':'O','frame':" #frame ",'at':" #at "}"
#define CLOSE(frame, at) "{'type':'C','frame':" #frame ",'at':" #at "}"

TEST(speedscope_adds_up_its_profiles_as_threads) {
    struct fixture *file = load(speedscope(SAMPLED(
        "one", "seconds",
        "'startValue':0,'samples':[[0],[0,1]],'weights':[1,0.5]") "," SAMPLED("two", "milliseconds",
                                                                              "'startValue':1000,'"
                                                                              "samples':[[1]],'"
                                                                              "weights':[2000]")));
    assert_int_equal(file->selection.total, 3500000000);
    file->query.group_key = "thread";
    assert_folded(file, "[one];a 1000000\n[one];a;b 500000\n[two];b 2000000\n");
    assert_int_equal(history_end(&file->model.history), 3000);
    assert_int_equal(fixture_total(file, "time", (struct range){1000, 2000}), 1500000000);
    fixture_free(file);
}

TEST(speedscope_counts_the_time_between_events) {
    struct fixture *file = load(speedscope(EVENTED(
        "milliseconds", OPEN(0, 110) "," OPEN(1, 120) "," CLOSE(1, 150) "," CLOSE(0, 151))));
    assert_folded(file, "a 11000\na;b 30000\n");
    assert_int_equal(history_end(&file->model.history), 100);
    assert_int_equal(fixture_total(file, "time", (struct range){0, 25}), 15000000);
    fixture_free(file);
    file = load(speedscope(EVENTED("none", OPEN(0, 110))));
    assert_folded(file, "a 90\n");
    assert_true(fixture_has_notice(file, "never closed"));
    assert_false(model_has_timeline(&file->model));
    fixture_free(file);
}

TEST(speedscope_keeps_units_apart_and_fractions_exact) {
    struct fixture *file = load(
        speedscope(SAMPLED("", "none", "'samples':[[0],[0]],'weights':[0.25,1.75]") "," SAMPLED(
            "", "bytes",
            "'samples':[[1]],'weights':[4096]") "," SAMPLED("", "seconds",
                                                            "'samples':[[1]],'weights':[1]")));
    assert_folded(file, "a 2\n");
    fixture_select(file, "bytes", NULL);
    assert_folded(file, "b 4096\n");
    assert_true(fixture_has_notice(file, "-t picks"));
    assert_false(model_has_timeline(&file->model));
    fixture_free(file);
}

TEST(speedscope_refuses_what_it_would_misread) {
    static const char *const cases[][2] = {
        {"", "no profiles"},
        {SAMPLED("", "none", "'samples':[[2]],'weights':[1]"), "not among the 2"},
        {SAMPLED("", "none", "'samples':[['0']],'weights':[1]"), "not among the 2"},
        {SAMPLED("", "none", "'samples':[0],'weights':[1]"), "not a list"},
        {SAMPLED("", "none", "'samples':[[0]],'weights':[]"), "one length"},
        {SAMPLED("", "none", "'samples':[[0]],'weights':[-1]"), "negative"},
        {SAMPLED("", "seconds", "'samples':[[0]],'weights':[1e99]"), "too large"},
        {SAMPLED("", "hours", "'samples':[],'weights':[]"), "'hours'"},
        {EVENTED("none", OPEN(0, 110) "," CLOSE(1, 120)), "frame 1 is closed"},
        {EVENTED("none", CLOSE(0, 120)), "frame 0 is closed"},
        {EVENTED("none", OPEN(0, 110) "," CLOSE(0, 105)), "out of order"},
        {"{'type':'other','unit':'none'}", "profile 1: the type 'other'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_bad(speedscope(cases[i][0]), cases[i][1]);
}

TEST(cpuprofile_counts_samples_and_the_time_until_the_next) {
    struct fixture *file =
        load(cpuprofile("],'startTime':5000000,'endTime':5010000,"
                        "'samples':[2,3,3,4],'timeDeltas':[1000,2000,-50,3050]"));
    assert_folded(file, "(anonymous a.js:1) 1\n(anonymous a.js:1);f 2\n(idle) 1\n");
    assert_true(names_find(&file->model.names, "/x/a.js"));
    fixture_select(file, "cpu", "time");
    assert_folded(file, "(anonymous a.js:1) 2000\n(anonymous a.js:1);f 3000\n(idle) 4000\n");
    struct readings busy;
    readings_of_range(&file->model, RANGE_ALL, 0, &busy);
    assert_int_equal(busy.values[SERIES_FIRST_CUSTOM], 5000000);
    fixture_free(file);
}

TEST(cpuprofile_without_times_has_no_timeline) {
    struct fixture *file = load(cpuprofile("]"));
    assert_folded(file, "(anonymous a.js:1) 2\n(anonymous a.js:1);f 5\n");
    assert_false(model_has_timeline(&file->model));
    fixture_free(file);
    file = load(cpuprofile("],'samples':[3]"));
    assert_folded(file, "(anonymous a.js:1);f 1\n");
    fixture_free(file);
}

TEST(cpuprofile_refuses_a_broken_tree) {
    static const char *const cases[][2] = {
        {"],'samples':[9],'timeDeltas':[1]", "node 9 is used"},
        {"],'samples':[2,2],'timeDeltas':[1]", "differ in length"},
        {"],'samples':[2],'timeDeltas':[1e300]", "timeDeltas"},
        {",{'id':3}]", "defined twice"},
        {",{'id':5,'children':[3]}]", "two parents"},
        {",{'id':5,'children':[6]},{'id':6,'children':[5]}],'samples':[5]", "cycle"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_bad(cpuprofile(cases[i][0]), cases[i][1]);
}

TEST(json_that_is_no_profile_or_too_large_is_refused) {
    assert_refused(BYTES("{\"traceEvents\": []}"), "JSON, but not a profile");
    assert_refused(BYTES("[1, 2]"), "JSON, but not a profile");
    assert_refused(BYTES("{\"nodes\":\n[{\"id\": 1"), "cut off or malformed at line 2");
    assert_refused(BYTES("{\"a\": 1}\n{\"a\": 2}\n"), "malformed at line 2");
    struct buffer text = {0};
    buffer_add_text(&text, "{\"samples\":[");
    array_cover(&text, 9 << 20);
    memset(text.items + 12, ',', text.count - 12);
    assert_bad(text, "8388608 values");
}
