/* The evaluator of seccomp programs. No filter is ever set here. */
#include "tests/unit/unit.h"

#include "probes/seccomp/filter.h"
#include "probes/seccomp/system_calls.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define KILL RETURN(SECCOMP_RET_KILL_PROCESS)
#define IF(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1)
#define PROGRAM(...)                                                        \
    (&(struct sock_fprog){LENGTH_OF(((struct sock_filter[]){__VA_ARGS__})), \
                          (struct sock_filter[]){__VA_ARGS__}})

static bool is_made_by_probes(uint32_t number) {
    for (const struct seccomp_call *call = seccomp_calls; call->purpose == FOR_PROBES; call++)
        if (call->number == number)
            return true;
    return false;
}

TEST(probes_seccomp_filter_passes_unless_it_kills_a_call_of_ours) {
    for (uint32_t call = 0; call < 500; call++)
        assert_int_equal(seccomp_allows_probes(PROGRAM(LOAD(nr), IF(BPF_JEQ, call), KILL, ALLOW)),
                         !is_made_by_probes(call));
    assert_true(is_made_by_probes(SYS_timer_settime) && !is_made_by_probes(SYS_execve));
}

TEST(probes_seccomp_error_is_survivable_except_where_it_cannot_be_handled) {
    const struct sock_filter refuse = RETURN(SECCOMP_RET_ERRNO | EPERM);
    assert_true(seccomp_allows_probes(PROGRAM(LOAD(nr), IF(BPF_JEQ, SYS_kill), refuse, ALLOW)));
    assert_false(
        seccomp_allows_probes(PROGRAM(LOAD(nr), IF(BPF_JEQ, SYS_rt_sigreturn), refuse, ALLOW)));
    assert_false(seccomp_allows_trial(PROGRAM(LOAD(nr), IF(BPF_JEQ, SYS_clone), refuse, ALLOW)));
    assert_true(seccomp_allows_trial(PROGRAM(RETURN(SECCOMP_RET_LOG))));
    assert_false(seccomp_allows_probes(PROGRAM(RETURN(SECCOMP_RET_TRAP))));
}

TEST(probes_seccomp_knows_the_architecture_and_not_the_arguments) {
    assert_true(
        seccomp_allows_probes(PROGRAM(LOAD(arch), IF(BPF_JEQ, SECCOMP_ARCHITECTURE), ALLOW, KILL)));
    assert_false(seccomp_allows_probes(PROGRAM(LOAD(args), IF(BPF_JEQ, 7), KILL, ALLOW)));
    assert_false(seccomp_allows_probes(PROGRAM(LOAD(args), IF(BPF_JEQ, 7), ALLOW, KILL)));
    assert_true(seccomp_allows_probes(PROGRAM(LOAD(args), IF(BPF_JEQ, 7), ALLOW, ALLOW)));
}

TEST(probes_seccomp_refuses_what_it_cannot_follow) {
    assert_false(seccomp_allows_probes(PROGRAM(LOAD(nr))));
    assert_false(seccomp_allows_probes(PROGRAM(BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX), ALLOW)));
    assert_false(seccomp_allows_probes(PROGRAM(BPF_STMT(BPF_RET | BPF_A, SECCOMP_RET_ALLOW))));
}

/* As the kernel runs the instructions that the next test makes. */
static uint32_t run(const struct sock_filter *step, uint32_t number, uint32_t argument) {
    for (uint32_t value = 0;; step++) {
        if (BPF_CLASS(step->code) == BPF_RET)
            return step->k;
        if (BPF_CLASS(step->code) == BPF_LD) {
            value = step->k == offsetof(struct seccomp_data, nr) ? number : argument;
            continue;
        }
        uint16_t test = BPF_OP(step->code);
        bool holds = test == BPF_JEQ   ? value == step->k
                     : test == BPF_JGT ? value > step->k
                     : test == BPF_JGE ? value >= step->k
                                       : value & step->k;
        step += holds ? step->jt : step->jf;
    }
}

TEST(probes_seccomp_never_passes_a_filter_that_would_kill) {
    enum { LENGTH = 10 };
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    const struct sock_filter others[] = {LOAD(nr), LOAD(args), ALLOW, KILL};
    uint64_t seed = 1;
    unsigned passed = 0;
    for (int round = 0; round < 2000; round++) {
        struct sock_filter steps[LENGTH] = {LOAD(nr), [LENGTH - 1] = ALLOW};
        for (size_t i = 1; i < LENGTH - 1; i++)
            steps[i] = random_below(&seed, 2)
                           ? others[random_below(&seed, 4)]
                           : (struct sock_filter){BPF_JMP | tests[random_below(&seed, 4)],
                                                  (uint8_t)random_below(&seed, LENGTH - 1 - i),
                                                  (uint8_t)random_below(&seed, LENGTH - 1 - i),
                                                  (uint32_t)random_below(&seed, 330)};
        if (!seccomp_allows_probes(&(struct sock_fprog){LENGTH, steps}))
            continue;
        passed++;
        for (const struct seccomp_call *call = seccomp_calls; call->purpose == FOR_PROBES; call++)
            for (int i = 0; i < 4; i++)
                assert_int_equal(run(steps, call->number, (uint32_t)random_below(&seed, 330)),
                                 SECCOMP_RET_ALLOW);
    }
    assert_in_range(passed, 200, 1800);
}
