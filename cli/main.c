/* The tenure command: picks a subcommand, and makes sure that its output was written. */
#include "commands.h"
#include "text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name, *summary;
    int (*main)(int argc, char **argv);
} commands[] = {
    {"run", "Run a program on Tenure, and sum up its pauses and memory", run_main},
    {"report", "Turn a trace into a page of charts and advice", report_main},
    {"heap", "Show what keeps memory alive in a snapshot, or what grew between two", heap_main},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static int show_help(void) {
    puts("Usage: tenure COMMAND [ARGUMENT...]\n\n"
         "Shows why a program pauses, and what keeps its memory alive.\n\n"
         "Commands:");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        printf("  %-8s%s\n", commands[i].name, commands[i].summary);
    puts("\nOptions:\n"
         "  -h, --help     Show this, or after a command, that command's help\n"
         "      --version  Show the version");
    return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) fail_usage(NULL, "no command was given");
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) return show_help();
    if (strcmp(argv[1], "--version") == 0) {
        puts("tenure " TENURE_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(argv[1], commands[i].name) == 0) return commands[i].main(argc - 1, argv + 1);
    fail_usage(NULL, "there is no %s '%s'", argv[1][0] == '-' ? "option" : "command", argv[1]);
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) fail("cannot write the output: %s", strerror(errno));
    return status;
}
