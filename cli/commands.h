/* The subcommands. Each gets the arguments from its own name on, answers --help, and returns the
 * exit status. */
#ifndef TENURE_CLI_COMMANDS_H
#define TENURE_CLI_COMMANDS_H

int run_main(int argc, char **argv);
int report_main(int argc, char **argv);
int heap_main(int argc, char **argv);

#endif
