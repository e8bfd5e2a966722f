/* tenure heap: its arguments. */
#include "commands.h"
#include "text.h"

int heap_main(int argc, char **argv) {
    (void)argc;
    fail_usage(argv[0], "snapshots cannot be read yet");
}
