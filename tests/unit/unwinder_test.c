/* The unwinder on this program's own stack, with the real unwind data of it and of libc. */
#include "tests/unit/fixture.h"

#include "core/unwind/unwinder.h"
#include "probes/cpu/cpu.h"

#include <signal.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

extern void *__libc_stack_end;

static struct {
    struct fixture *host;
    struct binaries binaries;
    struct code_map code;
    _Alignas(16) uint8_t bytes[256 * 1024];
    struct stack_memory memory;
    struct unwind_input input;
    uint64_t cfas[3];        /* Of outer, middle and capture, as the compiler has them. */
    uint64_t return_address; /* Of capture. */
    uint64_t signal_context, signal_frame, signal_return;
    struct native_stack stack;
    struct buffer names;
} own;

#define NOTE_CFA(index) (own.cfas[index] = (uintptr_t)__builtin_dwarf_cfa())
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

__attribute__((noinline)) static void capture(void) {
    struct ring_stack saved = {0};
    NOTE_CFA(2);
    own.return_address = (uintptr_t)__builtin_return_address(0);
    cpu_save_registers(&saved);
    uint64_t sp = saved.registers[REGISTER_STACK];
    size_t size = MIN((uintptr_t)__libc_stack_end - sp, sizeof own.bytes);
    /* Through the kernel, since ASan would stop a memcpy at the first red zone. */
    process_vm_readv(getpid(), &(struct iovec){own.bytes, size}, 1,
                     &(struct iovec){(void *)sp, size}, 1, 0);
    own.memory = (struct stack_memory){own.bytes, sp, size};
    own.input = (struct unwind_input){.memory = &own.memory};
    own.input.registers.known = saved.known_registers;
    memcpy(own.input.registers.values, saved.registers, sizeof saved.registers);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    own.signal_context = (uintptr_t)context;
    own.signal_frame = (uintptr_t)__builtin_dwarf_cfa();
    own.signal_return = (uintptr_t)__builtin_return_address(0);
    capture();
    NO_TAIL_CALL();
}

/* Its size is known only at run time, so it needs a frame pointer. */
__attribute__((noinline)) static void middle(int signal_number) {
    char *room = __builtin_alloca((size_t)getpid() % 64 + 1);
    __asm__ volatile("" : : "r"(room));
    NOTE_CFA(1);
    if (signal_number)
        raise(signal_number);
    else
        capture();
    NO_TAIL_CALL();
}

__attribute__((noinline)) static void outer(int signal_number) {
    NOTE_CFA(0);
    middle(signal_number);
    NO_TAIL_CALL();
}

static void begin(void) {
    own.host = fixture_empty();
    binaries_init(&own.binaries, &own.host->model);
    own.code = (struct code_map){.binaries = &own.binaries};
    code_map_use_thread(&own.code, getpid(), getpid());
    assert_true(code_map_read(&own.code, 0, false));
}

static void end(void) {
    code_map_clear(&own.code);
    binaries_free(&own.binaries);
    fixture_free(own.host);
    array_free(&own.names);
}

/* Returns the functions, root first, as "a;b;c$". */
static const char *unwind(void) {
    const struct model *model = &own.host->model;
    unwind_frames(&own.code, &own.input, &own.stack);
    own.names.count = 0;
    for (size_t i = own.stack.root; i <= UNWIND_MAX_FRAMES; i++)
        buffer_format(
            &own.names, i < UNWIND_MAX_FRAMES ? "%s;" : "%s$",
            model_text(model, frames_lines(&model->frames, own.stack.frames[i])->function));
    return own.names.items;
}

TEST(unwinder_gives_our_own_frames_and_their_stack_pointers) {
    begin();
    outer(0);
    assert_contains(unwind(),
                    ";unwinder_gives_our_own_frames_and_their_stack_pointers;outer;middle;"
                    "capture$");
    assert_true(own.stack.is_whole);
    assert_memory_equal(own.names.items, "_start;", 7);
    /* A function's CFA is its caller's stack pointer. */
    assert_memory_equal(&own.stack.stack_pointers[UNWIND_MAX_FRAMES - 3], own.cfas,
                        sizeof own.cfas);
    assert_int_equal(own.stack.stack_pointers[UNWIND_MAX_FRAMES], own.memory.start);
    own.input.skipped = 2;
    assert_contains(unwind(), ";outer$");
    assert_int_equal(own.stack.stack_pointers[UNWIND_MAX_FRAMES], own.cfas[1]);
    end();
}

TEST(unwinder_marks_a_stack_whose_copy_ends_early) {
    begin();
    outer(0);
    own.memory.size = own.cfas[1] - own.memory.start;
    assert_string_equal(unwind(), FRAME_NAME_CUT ";outer;middle;capture$");
    assert_false(own.stack.is_whole);
    registers_set(&own.input.registers, REGISTER_PC, 8);
    own.memory.size = 0;
    assert_string_equal(unwind(), FRAME_NAME_CUT ";" FRAME_NAME_UNKNOWN "$");
    end();
}

TEST(unwinder_finds_our_frame_pointer_when_it_is_not_given) {
    begin();
    outer(0);
    own.input.registers =
        cpu_registers_in_call(-1, (uint64_t[6]){0}, own.cfas[2], own.return_address);
    own.input.is_in_call = true;
    assert_contains(unwind(), "_when_it_is_not_given;outer;middle$");
    assert_true(own.stack.is_whole);
    end();
}

TEST(unwinder_crosses_a_real_signal_frame_and_cuts_a_loop_of_them) {
    struct sigaction before;
    begin();
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
              &before);
    outer(SIGUSR1);
    sigaction(SIGUSR1, &before, NULL);
    assert_contains(unwind(), ";outer;middle;");
    assert_contains(own.names.items, ";on_signal;capture$");
    assert_true(own.stack.is_whole);

    /* Make the saved context return into its own signal frame. */
    ucontext_t *saved = (ucontext_t *)(own.bytes + (own.signal_context - own.memory.start));
#if defined __x86_64__
    saved->uc_mcontext.gregs[REG_RSP] = (greg_t)own.signal_frame;
    saved->uc_mcontext.gregs[REG_RIP] = (greg_t)own.signal_return;
#elif defined __aarch64__
    saved->uc_mcontext.sp = own.signal_frame;
    saved->uc_mcontext.pc = own.signal_return;
#endif
    unwind();
    assert_false(own.stack.is_whole);
    assert_int_equal(own.stack.root, 0);
    end();
}
