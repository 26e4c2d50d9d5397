/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#ifndef CJ_CLI_COMMANDS_H
#define CJ_CLI_COMMANDS_H

enum { EXIT_DONE = 0, EXIT_FAULT = 1, EXIT_USAGE = 2 };

int run_explain(int argc, char **argv);
int run_compile(int argc, char **argv);
int run_cache(int argc, char **argv);
int run_doctor(int argc, char **argv);

void print_usage(void);
/* These print to standard error, and return the exit status. */
int wrong_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));
int fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
