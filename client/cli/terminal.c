#include "client/cli/terminal.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { QUIET_MILLISECONDS = 250, REDRAW_MILLISECONDS = 50, BAR_WIDTH = 20 };

static const char *const colour_codes[] = {
    [BOLD] = "1", [DIM] = "2", [RED] = "31", [GREEN] = "32", [MAGENTA] = "35", [CYAN] = "36",
};

static volatile sig_atomic_t interruption;
static int64_t next_draw;
static bool progress_shown;

static bool is_terminal(FILE *stream)
{
    static int answers[2] = {-1, -1};
    int *answer = &answers[stream == stderr];
    if (*answer < 0) {
        const char *kind = getenv("TERM");
        *answer = isatty(fileno(stream)) && !(kind && !strcmp(kind, "dumb"));
    }
    return *answer;
}

static bool wants_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return is_terminal(stream) && !(refusal && *refusal);
}

void terminal_print_span(FILE *stream, Colour colour, const char *text, size_t length)
{
    terminal_clear_progress();
    bool coloured = colour != PLAIN && wants_colour(stream);
    if (coloured)
        fprintf(stream, "\033[%sm", colour_codes[colour]);
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7f)
            fprintf(stream, "\\x%02x", c);
        else
            putc(c, stream);
    }
    if (coloured)
        fputs("\033[0m", stream);
}

void terminal_print(FILE *stream, Colour colour, const char *text)
{
    terminal_print_span(stream, colour, text, strlen(text));
}

ShortText format_bytes(int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    ShortText result;
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    if (bytes < 1024)
        snprintf(result.text, sizeof result.text, "%" PRId64 " B", bytes);
    else
        snprintf(result.text, sizeof result.text, "%.1f %s", amount, units[unit]);
    return result;
}

ShortText format_microseconds(int64_t microseconds)
{
    ShortText result;
    if (microseconds < 1000000)
        snprintf(result.text, sizeof result.text, "%.3f ms", (double)microseconds / 1e3);
    else
        snprintf(result.text, sizeof result.text, "%.2f s", (double)microseconds / 1e6);
    return result;
}

static int64_t now_in_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void draw_progress(const char *stage, const char *detail, uint64_t done, uint64_t total)
{
    char bar[BAR_WIDTH + 1] = "";
    for (uint64_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i * total < done * BAR_WIDTH ? '=' : ' ';

    char line[160];
    if (total == 0)
        snprintf(line, sizeof line, "%-8s %s", stage, detail);
    else if (!strcmp(stage, "compile") || !strcmp(stage, "time"))
        snprintf(line, sizeof line, "%-8s [%s] %" PRIu64 "/%" PRIu64 " %s", stage, bar, done, total, detail);
    else
        snprintf(line, sizeof line, "%-8s [%s] %s of %s", stage, bar, format_bytes((int64_t)done).text,
                 format_bytes((int64_t)total).text);

    /* A line that wrapped could not be erased. */
    struct winsize size = {0};
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K", width - 1, line);
    fflush(stderr);
    progress_shown = true;
}

bool terminal_progress(const char *stage, const char *detail, uint64_t done, uint64_t total)
{
    int64_t now = now_in_milliseconds();
    if (now >= next_draw && is_terminal(stderr)) {
        draw_progress(stage, detail, done, total);
        next_draw = now + REDRAW_MILLISECONDS;
    }
    return !interruption;
}

static bool on_progress(void *user, const char *stage, const char *detail, uint64_t done, uint64_t total)
{
    (void)user;
    return terminal_progress(stage, detail, done, total);
}

bool terminal_interrupted(void)
{
    return interruption;
}

void terminal_prepare_capture(void)
{
    is_terminal(stdout);
    is_terminal(stderr);
    next_draw = INT64_MAX;
}

bool terminal_show_steps(const char *stage, uint64_t done, uint64_t total)
{
    return on_progress(NULL, stage, "", done, total);
}

void terminal_clear_progress(void)
{
    if (!progress_shown)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    progress_shown = false;
}

static void on_signal(int number)
{
    interruption = number;
}

void terminal_watch(SmeltClient *client)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    /* A second signal ends the process at once. One that the parent ignores, as nohup does, stays ignored. */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction inherited;
        if (sigaction(signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
    /* Past a limit on file size, the write should fail and its temporary file be removed. */
    signal(SIGXFSZ, SIG_IGN);
    next_draw = now_in_milliseconds() + QUIET_MILLISECONDS;
    smelt_client_set_progress(client, on_progress, NULL);
}

void terminal_resume_signal(void)
{
    if (interruption)
        raise(interruption);
}
