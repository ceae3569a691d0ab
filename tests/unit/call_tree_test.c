/* The short cuts of the tree and of a function's lines, against a plain reading of every path. */
#include "tests/unit/fixture.h"

#include "core/analysis/function_lines.h"
#include "core/analysis/tree.h"

enum { FUNCTIONS = 6, LINES = 3, STACKS = 600, DEEPEST = 20 };

/* Stacks that branch off earlier ones, or end as they do, with much recursion. */
static struct fixture *branching_host(uint64_t seed) {
    static const char *const names[FUNCTIONS] = {"a", "b", "c", "d", "std::sort", "std::swap"};
    struct fixture *host = fixture_host();
    struct model *model = &host->model;
    frame_id places[FUNCTIONS * LINES], frames[DEEPEST] = {0};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        name_id file = names_intern(&model->names, "a.cc");
        struct source_line lines[] = {
            {names_intern(&model->names, names[i / LINES]), file, (uint32_t)i},
            {names_intern(&model->names, names[i % FUNCTIONS]), file, 100 + (uint32_t)i}};
        places[i] = frames_add(&model->frames, 0, i, lines, 1 + (i % 4 == 0));
    }
    for (size_t i = 0; i < STACKS; i++) {
        size_t changed = i ? 1 + random_below(&seed, 2) : DEEPEST;
        frame_id stack[DEEPEST];
        memcpy(stack, frames, sizeof stack);
        for (size_t at = 0; at < changed; at++)
            stack[i ? random_below(&seed, DEEPEST) : at] =
                places[random_below(&seed, COUNT_OF(places))];
        if (i % 200 == 0)
            memcpy(frames, stack, sizeof stack);
        size_t depth = i % 3 ? DEEPEST : random_below(&seed, DEEPEST);
        array_push(&host->batch.samples,
                   (struct sample){.task = fixture_task(host, 100 + (int32_t)(i % 7 == 0)),
                                   .stack = stacks_intern(&model->stacks, stack, depth),
                                   .track = i % 5 ? TRACK_CPU : TRACK_OFFCPU,
                                   .count = 1,
                                   .value = 1 + (int64_t)random_below(&seed, 1000)});
    }
    fixture_tick(host, 250);
    return host;
}

static bool passes_through(const struct tree *tree, const struct path *path, node_id id) {
    for (; id != TREE_ROOT; id = tree->nodes.items[id].parent) {
        const struct tree_node *node = &tree->nodes.items[id];
        if (path_levels(path) < node->level ||
            path_at(path, node->level - 1, tree->selection->query.inverted) != node->function)
            return false;
    }
    return true;
}

static void check_node(struct tree *tree, node_id id) {
    struct tree_node node = tree_expand(tree, id), plain = {0};
    array_each (path, &tree->selection->paths)
        if (passes_through(tree, path, id)) {
            plain.weight += path->value;
            plain.base += path->is_base ? path->value : 0;
            plain.value += path->is_base ? 0 : path->value;
            plain.waiting += path->is_base ? 0 : path->waiting;
            plain.self += !path->is_base && path_levels(path) == node.level ? path->value : 0;
        }
    assert_int_equal(node.weight, plain.weight);
    assert_int_equal(node.base, plain.base);
    assert_int_equal(node.value, plain.value);
    assert_int_equal(node.waiting, plain.waiting);
    assert_int_equal(node.self, plain.self);
    const struct tree_node *children = tree->nodes.items + node.first_child;
    for (size_t i = 0; i < node.child_count; i++) {
        plain.self += children[i].value;
        assert_true(!i || strcmp(selection_name(tree->selection, children[i - 1].function),
                                 selection_name(tree->selection, children[i].function)) < 0);
    }
    assert_int_equal(plain.self, node.value);
}

TEST(tree_nodes_hold_exactly_the_paths_through_them) {
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct fixture *host = branching_host(seed);
        struct tree tree = {0};
        size_t along_trunks = 0;
        fixture_select(host, "wall", NULL);
        host->query.inverted = seed & 1;
        host->query.group_key = seed & 2 ? "thread" : NULL;
        host->query.base = seed & 4 ? host->query.dataset : (struct dataset){0};
        selection_update(&host->selection, &host->query);
        tree_reset(&tree, &host->selection);
        for (node_id id = 0; id < tree.nodes.count; id++) {
            check_node(&tree, id);
            along_trunks += tree.nodes.items[id].is_lined_up;
        }
        assert_true(along_trunks > 0);
        tree_free(&tree);
        fixture_free(host);
    }
}

static struct line_total plain_total(const struct selection *selection, name_id name,
                                     uint32_t number) {
    struct line_total total = {0};
    stack_lines lines = {0};
    array_each (path, &selection->paths) {
        bool occurs = false;
        resolver_list_lines(selection->query.dataset.model, path->stack,
                            query_stack_form(&selection->query), &lines);
        for (size_t i = 0; i < lines.count; i++)
            if (lines.items[i]->function == name && lines.items[i]->line == number) {
                occurs = true;
                total.flat += i + 1 == lines.count ? path->value : 0;
            }
        total.cum += occurs ? path->value : 0;
    }
    array_free(&lines);
    return total;
}

static void check_lines(struct fixture *host, const char *function) {
    line_totals totals = {0};
    function_lines_list(&host->selection, names_find(&host->selection.functions, function),
                        &totals);
    assert_true(totals.count > 0);
    for (uint32_t number = 1; number < 100 + FUNCTIONS * LINES; number++) {
        struct line_total listed = {0};
        struct line_total plain =
            plain_total(&host->selection, names_find(&host->model.names, function), number);
        array_each (total, &totals)
            if (total->line == number)
                listed = *total;
        assert_int_equal(listed.cum, plain.cum);
        assert_int_equal(listed.flat, plain.flat);
    }
    array_free(&totals);
}

TEST(a_functions_lines_add_up_as_its_stacks_do) {
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct fixture *host = branching_host(seed);
        host->query.hides_inlined = seed & 1;
        host->query.folds_runtime = seed & 2;
        fixture_select(host, "cpu", NULL);
        check_lines(host, "a");
        check_lines(host, "std::sort");
        fixture_free(host);
    }
}
