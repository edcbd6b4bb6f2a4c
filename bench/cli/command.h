/* A subcommand: its options, its help and its entry point. */
#ifndef BENCH_CLI_COMMAND_H
#define BENCH_CLI_COMMAND_H

#include "bench/case/system/process.h"

#include <stdio.h>

struct option_spec {
    const char *name;  /* without the dashes */
    const char *value; /* its name in the help; NULL for a flag */
    const char *help;
    bool repeats;
};

enum { MAX_OPTIONS = 16 };

struct arguments {
    const struct command *command;
    struct strings operands;
    struct strings given[MAX_OPTIONS]; /* by position in the command's options */
    struct strings call;               /* the whole command line, with secrets masked */
};

struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const struct option_spec *options; /* ends with a zeroed entry */
    size_t least_operands, most_operands;
    bool launches;                /* starts workers, so a parent launcher's other tasks wait */
    void (*more_help)(FILE *out); /* may be NULL */
    /* Returns the exit code. A problem that it leaves is reported. */
    int (*run)(const struct arguments *arguments, struct problem *problem);
};

/* `words` follow the command's name. `*help` is set when they ask for it. */
int arguments_parse(const struct command *command, int count, char **words,
                    struct arguments *arguments, bool *help, struct problem *problem);
void arguments_free(struct arguments *arguments);
void command_print_help(const struct command *command, FILE *out);

const struct strings *option_values(const struct arguments *arguments, const char *name);
/* NULL when the option was not given. */
const char *option_value(const struct arguments *arguments, const char *name);
bool option_given(const struct arguments *arguments, const char *name);
/* Puts the option before the cause, and returns -1. */
int option_blame(const char *name, struct problem *problem);

/* For a command that runs the user's own: fails in one of several tasks of a launcher. */
int check_launcher_comes_after(const struct arguments *arguments, struct problem *problem);

/* Prints "bench: cause" on standard error, if there is one. */
void report_problem(const struct problem *problem);

#endif
