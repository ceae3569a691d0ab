#include "tests/unit/unit.h"

#include "core/base/buffer.h"
#include "core/base/json.h"
#include "core/base/json_stream.h"
#include "core/base/map.h"
#include "core/base/text.h"
#include "core/base/units.h"

TEST(map_agrees_with_a_plain_array) {
    enum { KEYS = 300 };
    uint64_t seed = 1, plain[KEYS] = {0};
    struct map map = {0};
    for (uint64_t step = 1; step <= 20000; step++) {
        size_t at = random_below(&seed, KEYS);
        plain[at] = random_below(&seed, 3) ? step : 0;
        if (plain[at])
            map_set(&map, map_pair((uint32_t)at, 0), step);
        else
            map_remove(&map, map_pair((uint32_t)at, 0));
        size_t present = 0;
        for (uint32_t key = 0; key < KEYS && step % 50 == 0; key++) {
            assert_int_equal(map_get(&map, map_pair(key, 0)), plain[key]);
            present += plain[key] != 0;
        }
        assert_true(step % 50 || map.count == present);
    }
    map_clear(&map);
    for (uint32_t key = 0; key < KEYS; key++)
        assert_int_equal(map_get(&map, map_pair(key, 0)), 0);
    map_free(&map);
}

static const char *cleaned(const char *raw, size_t capacity) {
    static char clean[256];
    text_clean(clean, capacity, raw, strlen(raw));
    return clean;
}

TEST(text_spells_out_controls_and_replaces_bad_bytes) {
    assert_string_equal(cleaned("größe 你好", 256), "größe 你好");
    assert_string_equal(cleaned("\033[2J\n\x7f\xc2\x9b", 256), "\\x1b[2J\\x0a\\x7f\\x9b");
    assert_string_equal(cleaned("a\xe2\x80\xa8", 256), "a\\u2028");
    assert_string_equal(cleaned("\xc0\xaf", 256), "\xef\xbf\xbd\xef\xbf\xbd");
    assert_string_equal(cleaned("\xed\xa0\x80", 256), "\xef\xbf\xbd\xef\xbf\xbd\xef\xbf\xbd");
}

TEST(text_is_cut_between_characters) {
    assert_string_equal(cleaned("123456789012345", 16), "123456789012345");
    assert_string_equal(cleaned("1234567890123456", 16), "123456789012...");
    assert_string_equal(cleaned("a你好你好你好", 16), "a你好你...");
}

TEST(text_once_clean_is_valid_and_stays_the_same) {
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        char raw[40], once[128], twice[128];
        size_t size = random_below(&seed, sizeof raw), capacity = 16 + random_below(&seed, 112);
        for (size_t i = 0; i < size; i++)
            raw[i] = (char)random_below(&seed, 256);
        size_t length = text_clean(once, capacity, raw, size);
        assert_true(length < capacity && length == strlen(once));
        for (size_t at = 0, step; at < length; at += step) {
            uint32_t character;
            step = text_decode(once + at, length - at, &character);
            assert_true(step > 1 ? character >= 0xa0 : character >= ' ' && character < 0x7f);
        }
        text_clean(twice, capacity, once, length);
        assert_string_equal(twice, once);
    }
}

TEST(units_pick_a_readable_size) {
    assert_string_equal(units_format(0, "bytes").text, "0");
    assert_string_equal(units_format(512, "bytes").text, "512B");
    assert_string_equal(units_format(3.4 * 1024 * 1024, "bytes").text, "3.40MiB");
    assert_string_equal(units_format(1.25e9, "nanoseconds").text, "1.25s");
    assert_string_equal(units_format(999999, "nanoseconds").text, "1.00ms");
    assert_string_equal(units_format(-42000, "microseconds").text, "-42.0ms");
    assert_string_equal(units_format(12345, "count").text, "12345");
    assert_string_equal(units_format(2.5e6, "count").text, "2.50M");
}

TEST(units_give_durations_in_two_parts) {
    assert_string_equal(units_duration(0).text, "0s");
    assert_string_equal(units_duration(250).text, "250ms");
    assert_string_equal(units_duration(192000).text, "3m12s");
    assert_string_equal(units_duration(7500000).text, "2h05m");
    assert_string_equal(units_duration(76 * INT64_C(3600000)).text, "3d04h");
}

TEST(json_keeps_every_digit_of_an_integer) {
    struct buffer buffer = {0};
    cJSON *object = cJSON_CreateObject();
    json_add_integer(object, "a", INT64_MAX);
    json_add_integer(object, "b", 1000000000000000);
    json_print_and_delete(object, &buffer);
    assert_string_equal(buffer.items, "{\"a\":9223372036854775807,\"b\":1000000000000000}");
    array_free(&buffer);
}

TEST(json_stream_writes_extreme_integers_and_escaped_json) {
    struct buffer buffer = {0};
    json_stream_integer(&buffer, NULL, INT64_MIN);
    json_stream_text(&buffer, NULL, "a\"b\\c\n");
    assert_string_equal(buffer.items, "-9223372036854775808,\"a\\\"b\\\\c\\u000a\"");
    array_free(&buffer);
}
