#include "tests/unit/fixture.h"

#include "core/analysis/short_name.h"

#include <stdio.h>

/* Every step, joined by " | ". */
static void assert_steps(const char *name, const char *expected) {
    char text[1024];
    struct buffer steps = {0};
    snprintf(text, sizeof text, "%s", name);
    while (short_name_step(text))
        buffer_format(&steps, "%s%s", steps.count ? " | " : "", text);
    assert_string_equal(buffer_text(&steps), expected);
    array_free(&steps);
}

TEST(short_names_keep_operators_whole) {
    assert_steps("std::operator<< <std::char_traits<char> >", "std::operator<< | operator<<");
    assert_steps("bool std::operator< <char>(A const&, A const&)",
                 "bool std::operator< <char> | std::operator< <char> | std::operator< | operator<");
    assert_steps("Ptr<T>::operator->() const", "Ptr<T>::operator-> | Ptr::operator-> | operator->");
    assert_steps("Less<&A::operator> >::operator()", "Less::operator() | operator()");
    assert_steps("Path::operator std::vector<int>",
                 "Path::operator std::vector | operator std::vector");
    assert_steps("operator new[](unsigned long)", "operator new[]");
    assert_steps("cooperator<int>::operators<int>", "cooperator::operators | operators");
}

TEST(short_names_keep_a_closure_with_its_function) {
    assert_steps("run(int)::{lambda(std::pair<A, B>)#2}::operator()",
                 "run::{lambda#2}::operator() | run::{lambda#2}");
    assert_steps("Pool::Start()::{lambda(void*)#1}::_FUN",
                 "Pool::Start::{lambda#1}::_FUN | Start::{lambda#1}::_FUN | Start::{lambda#1}");
    assert_steps("app::main::{{closure}}::h0123456789abcdef",
                 "app::main::{{closure}} | main::{{closure}}");
    assert_steps("app::{impl#0}::poll::{closure#1}", "poll::{closure#1}");
}

TEST(short_names_of_rust_keep_the_type_or_else_the_trait) {
    assert_steps("<&mut app::Row<T> as Debug>::fmt",
                 "app::Row<T>::fmt | app::Row::fmt | Row::fmt | fmt");
    assert_steps("<&T as fmt::Debug>::fmt", "fmt::Debug::fmt | Debug::fmt | fmt");
    assert_steps("<Map<<I as Into>::Iter> as Iterator>::next",
                 "Map<<I as Into>::Iter>::next | Map::next | next");
    assert_steps("<fn(A) -> B as Call>::call", "Call::call | call");
    assert_steps("core::num::<impl fmt::Display for u64>::fmt", "u64::fmt | fmt");
    assert_steps("slice::<impl [T]>::sort::<u8>", "slice::sort::<u8> | slice::sort | sort");
}

TEST(short_names_leave_alone_what_is_not_cpp) {
    assert_steps("a::(anonymous namespace)::f[abi:cxx11]",
                 "a::(anonymous namespace)::f | a::f | f");
    assert_steps("Table<std::pair<int, std::basic_str...", "Table");
    const char *const whole[] = {"net/http.(*conn).serve",
                                 "handle (app.py:12)",
                                 "[cut short]",
                                 "<module>",
                                 "libfoo.so.1+0x5da0",
                                 ""};
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        assert_steps(whole[i], "");
}

#define PICK(seed, ...)     \
    ((const char *const[]){ \
        __VA_ARGS__})[random_below(seed, COUNT_OF(((const char *[]){__VA_ARGS__})))]

static void add_type(uint64_t *seed, int depth, struct buffer *out) {
    if (!depth || random_below(seed, 2)) {
        buffer_add_text(out,
                        PICK(seed, "int", "ns::Key const&", "void (*)(int)", "(N)<(2)", "((A)>(B))",
                             "&X::operator< ", "&X::operator()", "decltype (p->q)", "char [4]",
                             "f(int)::{lambda(ns::A<B>)#1}", "(anonymous namespace)::Z"));
        return;
    }
    buffer_add_text(out, "std::map<");
    add_type(seed, depth - 1, out);
    buffer_add_text(out, ", ");
    add_type(seed, depth - 1, out);
    buffer_add_text(out, " >");
}

static void maybe_add_list(uint64_t *seed, const char *open, const char *close,
                           struct buffer *out) {
    if (random_below(seed, 2))
        return;
    buffer_add_text(out, open);
    add_type(seed, 3, out);
    buffer_add_text(out, close);
}

TEST(short_names_end_in_the_functions_own_name) {
    uint64_t seed = 1;
    struct buffer name = {0};
    for (int round = 0; round < 5000; round++) {
        const char *own = PICK(&seed, "find", "~Node", "operator<<", "operator<", "operator>",
                               "operator>>=", "operator()", "operator->", "operator[]",
                               "operator<=>", "operator+");
        name.count = 0;
        buffer_add_text(&name,
                        PICK(&seed, "", "void ", "std::vector<int> const& ", "virtual thunk to "));
        for (size_t scopes = 1 + random_below(&seed, 3); scopes--;) {
            const char *scope = PICK(&seed, "store", "Table", "operators", "(anonymous namespace)");
            buffer_add_text(&name, scope);
            if (*scope != '(')
                maybe_add_list(&seed, "<", " >", &name);
            buffer_add_text(&name, "::");
        }
        buffer_add_text(&name, own);
        maybe_add_list(&seed, strpbrk(own, "<>") ? " <" : "<", " >", &name);
        maybe_add_list(&seed, "(", PICK(&seed, ")", ") const", ") const &&"), &name);
        while (short_name_step(name.items))
            assert_contains(name.items, own);
        assert_string_equal(name.items, own);
    }
    array_free(&name);
}

TEST(short_names_of_any_text_only_shrink_and_never_vanish) {
    uint64_t seed = 2;
    for (int round = 0; round < 20000; round++) {
        struct buffer text = {0};
        for (size_t count = 1 + random_below(&seed, 10); count--;)
            buffer_add_text(&text, PICK(&seed, "<", ">", "(", ")", "::", " ", "a", "operator",
                                        " as ", "&", "<impl ", " for ", "{lambda(", "}", "[abi:",
                                        "]", "->", "dyn ", "operator()", "(anonymous namespace)"));
        char *name = memory_copy_text(text.items);
        for (size_t length = strlen(name); short_name_step(name); length = strlen(name))
            assert_in_range(strlen(name), 1, length - 1);
        free(name);
        array_free(&text);
    }
}
