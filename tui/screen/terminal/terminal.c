#include "tui/screen/terminal/terminal.h"

#include "core/base/file.h"
#include "tui/screen/terminal/palette.h"

#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

/* Clicks, drags, and the encoding that reaches past column 223. input.c reads either encoding. */
#define MOUSE_ON "\033[?1000h\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l\033[?1000l"

enum { ESCAPE_DELAY_MS = 25, CRASH_STACK_BYTES = 1 << 16 };

static struct {
    SCREEN *screen;
    FILE *input;
    bool has_mouse, is_gone;
    struct termios modes;
    char restore_sequence[256]; /* What endwin would write, for signal handlers. */
    struct sigaction before[NSIG];
} terminal;

static volatile sig_atomic_t is_taken, ending_signal, wants_stop, was_interrupted, was_continued;

static const char *capability(const char *name) {
    const char *text = tigetstr(name);
    return text && text != (char *)-1 ? text : "";
}

static void send_text(const char *text) {
    file_write_all(STDOUT_FILENO, text, strlen(text));
}

/* Safe in a signal handler. */
static void give_back_at_once(void) {
    if (!is_taken)
        return;
    is_taken = false;
    send_text(terminal.restore_sequence);
    tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
}

static void on_crash(int number) {
    give_back_at_once();
    sigaction(number, &terminal.before[number], NULL);
    raise(number);
}

static void on_request(int number) {
    if (number == SIGTSTP)
        wants_stop = true;
    else if (number == SIGCONT)
        was_continued = true;
    else if (number == SIGINT)
        was_interrupted = true;
    else
        ending_signal = number;
}

static const struct {
    int number;
    void (*handle)(int number);
} handlers[] = {
    {SIGTSTP, on_request}, {SIGCONT, on_request}, {SIGINT, on_request},  {SIGTERM, on_request},
    {SIGHUP, on_request},  {SIGQUIT, on_request}, {SIGUSR1, on_request}, {SIGUSR2, on_request},
    {SIGALRM, on_request}, {SIGXCPU, on_request}, {SIGSEGV, on_crash},   {SIGBUS, on_crash},
    {SIGABRT, on_crash},   {SIGFPE, on_crash},    {SIGILL, on_crash},    {SIGTRAP, on_crash},
    {SIGSYS, on_crash},    {SIGXFSZ, SIG_IGN}, /* A save past the size limit just fails. */
};

static void catch_signals(void) {
    static char crash_stack[CRASH_STACK_BYTES];
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof crash_stack}, NULL);
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        struct sigaction action = {.sa_handler = handlers[i].handle,
                                   .sa_flags = SA_ONSTACK | SA_RESTART};
        sigaction(handlers[i].number, &action, &terminal.before[handlers[i].number]);
    }
}

static void release_signals(void) {
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        sigaction(handlers[i].number, &terminal.before[handlers[i].number], NULL);
}

static void take(void) {
    is_taken = true;
    clearok(curscr, true);
    refresh();
    if (terminal.has_mouse)
        send_text(MOUSE_ON);
}

static void give_back(void) {
    if (terminal.has_mouse)
        send_text(MOUSE_OFF);
    endwin();
    is_taken = false;
}

/* Keys come from the terminal even where a profile is piped in. */
static FILE *open_keyboard(void) {
    return isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
}

static void close_keyboard(FILE *keyboard) {
    if (keyboard && keyboard != stdin)
        fclose(keyboard);
}

bool terminal_check(struct error *error) {
    static const char instead[] = "use 'proftop report' or 'proftop record' instead";
    FILE *keyboard = open_keyboard();
    bool has_terminal = keyboard && isatty(STDOUT_FILENO);
    close_keyboard(keyboard);
    if (!has_terminal)
        return fail(error, "the screens need a terminal; without one, %s", instead);
    const char *type = getenv("TERM");
    int status;
    bool is_known = type && *type && setupterm(type, STDOUT_FILENO, &status) == OK;
    bool is_able = is_known && *capability("cup");
    if (is_known)
        del_curterm(cur_term);
    return is_able || fail(error, "cannot draw on a terminal of type '%s'; set TERM=xterm, or %s",
                           type ? type : "", instead);
}

bool terminal_open(struct error *error) {
    static bool has_exit_hook;
    if (!terminal_check(error))
        return false;
    setlocale(LC_CTYPE, "");
    /* Exported by some shells, these would freeze the size. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    tcgetattr(STDOUT_FILENO, &terminal.modes);
    catch_signals();
    terminal.input = open_keyboard();
    terminal.screen = terminal.input ? newterm(NULL, stdout, terminal.input) : NULL;
    if (!terminal.screen) {
        release_signals();
        close_keyboard(terminal.input);
        return fail(error, "cannot start drawing on this terminal; check TERM");
    }
    terminal.has_mouse = *capability("kmous");
    snprintf(terminal.restore_sequence, sizeof terminal.restore_sequence, "%s%s%s%s%s",
             terminal.has_mouse ? MOUSE_OFF : "", "\033[m", capability("cnorm"), capability("rmkx"),
             capability("rmcup"));
    if (!has_exit_hook)
        has_exit_hook = atexit(give_back_at_once) == 0;
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    curs_set(0);
    palette_init();
    take();
    return true;
}

void terminal_close(void) {
    give_back();
    delscreen(terminal.screen);
    close_keyboard(terminal.input);
    release_signals();
    if (ending_signal) {
        signal(ending_signal, SIG_DFL);
        raise(ending_signal);
    }
}

struct rect terminal_area(void) {
    return (struct rect){0, 0, COLS, LINES};
}

static void stop_until_continued(void) {
    struct sigaction ours;
    give_back();
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    was_continued = true;
}

void terminal_wait(const struct pollfd *others, size_t count, int timeout_ms) {
    struct pollfd fds[1 + TERMINAL_MAX_FDS] = {{fileno(terminal.input), POLLIN}};
    for (size_t i = 0; i < count; i++)
        fds[1 + i] = others[i];
    if (!wants_stop && !was_interrupted && !ending_signal && poll(fds, 1 + count, timeout_ms) > 0)
        terminal.is_gone = fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
    if (wants_stop) {
        wants_stop = false;
        stop_until_continued();
    }
    if (was_continued && !ending_signal) {
        was_continued = false;
        reset_prog_mode();
        take();
        ungetch(KEY_RESIZE);
    }
}

bool terminal_must_end(void) {
    return ending_signal || terminal.is_gone;
}

int terminal_read_key(int timeout_ms) {
    if (was_interrupted) {
        was_interrupted = false;
        return CTRL('c');
    }
    timeout(timeout_ms);
    return getch();
}
