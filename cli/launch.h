/* Runs a program so that whoever started this command cannot tell that it is in between. */
#ifndef TENURE_CLI_LAUNCH_H
#define TENURE_CLI_LAUNCH_H

#include <stdbool.h>

/* As shells have them. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

typedef struct {
    bool ran; /* If not, the reason has been printed. */
    int status, signal;
} ending;

/* Runs the program to its end, and passes signals on to it. They stay blocked afterwards, so that
 * the caller can tidy up. */
ending launch(char **arguments);

/* Dies of the signal that killed the program, if one did. Otherwise returns its status. */
int end_likewise(ending end);

#endif
