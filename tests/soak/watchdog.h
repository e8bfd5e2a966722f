/* Runs the soak in a child process, so that whatever ends it, one is left to say where it was. */
#ifndef SOAK_WATCHDOG_H
#define SOAK_WATCHDOG_H

#include <stdbool.h>

/* If `body` fails, crashes, or goes `patience` seconds with no sign of life, prints the end of what
 * it wrote to standard error since its last note, and that note, and returns false. With no
 * patience, it runs in this process, for a debugger. */
bool run_watched(void (*body)(void), unsigned long patience);

/* For the body. */
__attribute__((format(printf, 1, 2))) void leave_note(const char *format, ...);
void show_life(void);

#endif
