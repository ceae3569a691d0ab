#include "tests/unit/unit.h"

#include "core/collect/offcpu/own_locks.h"
#include "core/collect/offcpu/wait_words.h"
#include "core/collect/targets/socket_tables.h"

#include <arpa/inet.h>
#include <stdio.h>

static void assert_endpoint(const struct endpoint *endpoint, const char *expected) {
    char text[ENDPOINT_TEXT_BYTES];
    endpoint_format(endpoint, text);
    assert_string_equal(text, expected);
}

TEST(targets_read_any_address_from_a_table_of_proc) {
    uint64_t seed = 14;
    for (int round = 0; round < 1000; round++) {
        uint32_t words[4];
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = (uint32_t)random_below(&seed, UINT32_MAX);
        unsigned port = 1 + (unsigned)random_below(&seed, 65535);
        char hex[40], line[256], address[INET6_ADDRSTRLEN], expected[64];
        bool is_six = round % 2;
        snprintf(hex, sizeof hex, "%08X%08X%08X%08X", words[0], words[1], words[2], words[3]);
        hex[is_six ? 32 : 8] = '\0';
        snprintf(line, sizeof line,
                 "%4d: %s:0050 %s:%04X 08 00000000:00000001 00:00000000 00000000 %5d        0 %d 1",
                 round * 20, hex, hex, port, round * 200, round + 1);
        inet_ntop(is_six ? AF_INET6 : AF_INET, words, address, sizeof address);
        snprintf(expected, sizeof expected, is_six ? "[%s]:%u" : "%s:%u", address, port);
        struct socket_facts facts;
        assert_true(socket_tables_parse(line, SOCKET_TCP, &facts));
        assert_endpoint(&facts.peer, expected);
        assert_int_equal(facts.local.port, 80);
        assert_int_equal(facts.inode, round + 1);
        assert_string_equal(socket_state_name(facts.state), "close-wait");
    }
}

TEST(targets_read_unix_sockets_and_skip_headings) {
    struct socket_facts facts;
    assert_true(socket_tables_parse(
        "0000000000000000: 00000002 00000000 00010000 0001 01  4711 /run/my db.sock", SOCKET_UNIX,
        &facts));
    assert_string_equal(facts.name, "/run/my db.sock");
    assert_int_equal(facts.state, SOCKET_LISTENING);
    assert_true(socket_tables_parse("00000000a1b2c3d4: 00000003 00000000 00000000 0001 03 4712",
                                    SOCKET_UNIX, &facts));
    assert_null(facts.name);
    assert_int_equal(facts.state, SOCKET_ESTABLISHED);
    const char *const others[] = {"", "Num       RefCount Protocol Flags    Type St Inode Path",
                                  "  sl  local_address rem_address   st tx_queue rx_queue",
                                  "the rest of a name 1 2 3"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(socket_tables_parse(others[i], SOCKET_UNIX, &facts));
        assert_false(socket_tables_parse(others[i], SOCKET_TCP, &facts));
    }
}

TEST(targets_find_the_lock_that_a_waiter_is_listed_under) {
    const char *text = "1: POSIX  ADVISORY  WRITE 10 fe:00:77 0 99\n"
                       "1: -> POSIX  ADVISORY  WRITE 20 fe:00:77 5 5\n"
                       "2: POSIX  ADVISORY  WRITE 11 fe:00:77 100 EOF\n"
                       "2: -> POSIX  ADVISORY  WRITE 21 fe:00:77 100 100\n"
                       "2:  -> POSIX  ADVISORY  WRITE 22 fe:00:77 100 100\n"
                       "3: FLOCK  ADVISORY  READ 12 00:1a:88 0 EOF\n"
                       "3: -> FLOCK  ADVISORY  WRITE 22 00:1a:88 0 EOF\n"
                       "4: OFDLCK ADVISORY  WRITE -1 fe:00:99 0 EOF\n"
                       "4: -> OFDLCK ADVISORY  WRITE -1 fe:00:99 0 EOF\n";
    struct blocking_lock lock;
    assert_true(file_locks_parse(text, 22, 77, &lock));
    assert_int_equal(lock.taken_by, 11);
    assert_false(lock.is_by_file);
    assert_true(file_locks_parse(text, 22, 88, &lock));
    assert_int_equal(lock.taken_by, 12);
    assert_true(lock.is_by_file);
    assert_true(file_locks_parse(text, 23, 99, &lock));
    assert_string_equal(lock.range, "fe:00:99 0 EOF");
    assert_true(file_locks_parse(text, 20, 0, &lock));
    assert_int_equal(lock.taken_by, 10);
    assert_false(file_locks_parse(text, 10, 77, &lock));
    assert_false(file_locks_parse(text, 23, 0, &lock));
}

TEST(targets_of_one_call_are_spelt_alike_in_any_order) {
    uint64_t seed = 15;
    for (int round = 0; round < 200; round++) {
        struct wait_words words = {0};
        struct buffer text = {0}, expected = {0};
        bool is_there[2][8] = {0}, has_answer = false;
        for (size_t left = 1 + random_below(&seed, 12); left; left--) {
            size_t letter = random_below(&seed, 8), is_answer = random_below(&seed, 2);
            is_there[is_answer][letter] = true;
            has_answer |= is_answer;
            wait_words_add(&words, is_answer ? RANK_ANSWER : RANK_WORK,
                           (char[]){(char)('a' + letter), '\0'});
        }
        for (int letter = 0, count = 0; letter < 8; letter++)
            if (is_there[has_answer][letter] && ++count <= MAX_TARGETS_NAMED)
                buffer_format(&expected, "%s%c", count > 1 ? ", " : "", 'a' + letter);
            else if (is_there[has_answer][letter] && count == MAX_TARGETS_NAMED + 1)
                buffer_add_text(&expected, ", ...");
        wait_words_join(&words, &text);
        assert_string_equal(text.items, expected.items);
        array_free(&text);
        array_free(&expected);
    }
}

TEST(targets_name_endless_files_by_their_folder) {
    static struct target target;
    struct targets targets;
    targets_init(&targets);
    struct process process = {.session = &(struct session){.targets = &targets}};
    struct lookup lookup = {&process};
    const struct {
        const char *format, *last;
    } rounds[] = {{"/tmp/upload-%d", "file /tmp/*"}, {"/tmp/%d/upload", "file *"}};
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        for (int i = 0; i < 2000; i++) {
            char path[32];
            snprintf(path, sizeof path, rounds[round].format, i);
            target_of_use(&lookup, &(struct descriptor_use){.link = path}, &target);
        }
        assert_string_equal(target.text, rounds[round].last);
    }
    target_of_use(&lookup, &(struct descriptor_use){.link = "/tmp/upload-7"}, &target);
    assert_string_equal(target.text, "file /tmp/upload-7");
    targets_free(&targets);
}

TEST(targets_know_a_function_that_locks_by_its_name) {
    const char *const locks[] = {"LockAcquire",   "XactLockTableWait", "LWLockAcquire",
                                 "wait_for_lock", "Table::lock()",     "lock_row"};
    const char *const others[] = {"clock_wait", "ReadBlock", "unlock",
                                  "locked_out", "",          "wait(std::unique_lock<std::mutex>&)"};
    for (size_t i = 0; i < COUNT_OF(locks); i++) {
        assert_true(own_locks_is_named(locks[i]));
        assert_false(own_locks_is_named(others[i]));
    }
}
