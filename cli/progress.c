#include "progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { FIRST_DELAY_MS = 300, REDRAW_MS = 100, BAR_WIDTH = 30 };

static int64_t next_draw_ms;
static bool visible;

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void draw_bar(double share) {
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < share * BAR_WIDTH ? '#' : '-';
    (void)fprintf(stderr, " [%s] %3.0f%%", bar, 100 * share);
}

void progress_show(const char *activity, uint64_t done, uint64_t total) {
    int64_t now = now_ms();
    if (next_draw_ms == 0) next_draw_ms = now + FIRST_DELAY_MS;
    if (now < next_draw_ms) return;
    next_draw_ms = now + REDRAW_MS;
    if (!isatty(STDERR_FILENO)) return;

    visible = true;
    (void)fprintf(stderr, "\r%-20s", activity);
    if (total > 0) draw_bar(done < total ? (double)done / (double)total : 1);
    (void)fputs("\033[K", stderr);
}

void progress_end(void) {
    if (visible) (void)fputs("\r\033[K", stderr);
    visible = false;
}
