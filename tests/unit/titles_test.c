#include "tests/unit/unit.h"

#include "core/collect/sink/titles.h"

#include <stdio.h>

#define IS_SET(bytes, name) title_is_set(bytes, sizeof(bytes), name)

TEST(titles_are_told_from_ordinary_command_lines) {
    assert_true(IS_SET("nginx: worker process", "nginx"));
    assert_true(IS_SET("nginx: master process /usr/sbin/nginx -c /etc/nginx.conf", "nginx"));
    assert_true(IS_SET("nginx: master process /usr/sbin/nginx", "nginx"));
    assert_true(IS_SET("postgres: checkpointer \0\0\0", "postgres"));
    assert_true(IS_SET("indexer\0\0\0", "perl"));
    assert_false(IS_SET("/usr/bin/sleep\0ten", "sleep"));
    assert_false(IS_SET("sh\0-c\0echo a b", "sh"));
    assert_false(IS_SET("-bash", "bash"));
    assert_false(IS_SET("./server\0", "server"));
    assert_false(IS_SET("/opt/my shop/server", "server"));
    assert_false(IS_SET("/opt/my shop/a-server-with-a-long-name", "a-server-with-a"));
    assert_false(IS_SET("\0\0", "server"));
}

static const char *title_of(struct title_table *table, struct model *model, const char *title) {
    struct thread_row row = {.tags = title_table_tag(table, model, title)};
    return model_text(model, thread_row_title(model, &row));
}

TEST(titles_lose_ports_and_stay_few) {
    struct model model;
    struct title_table table = {0};
    char title[100];
    model_init(&model, 1 << 20);
    for (int port = 32768; port < 40000; port++) {
        snprintf(title, sizeof title, "postgres: ann shop 10.0.0.7(%d) SELECT ", port);
        assert_string_equal(title_of(&table, &model, title), "postgres: ann shop 10.0.0.7 SELECT");
    }
    for (int i = 0; i < 100000; i++) {
        snprintf(title, sizeof title, "postgres: walsender v2 streaming 0/%X", 0x3000000 + 8 * i);
        assert_string_equal(title_of(&table, &model, title),
                            i < TITLES_PER_SHAPE ? title : "postgres: walsender v# streaming #/#");
    }
    assert_string_equal(title_of(&table, &model, "worker (3) of 8"), "worker (3) of 8");
    assert_int_equal(model.tags.keys.items->value_count, TITLES_PER_SHAPE + 3);
    title_table_free(&table);
    model_free(&model);
}
