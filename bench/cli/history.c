#include "bench/case/table/json.h"
#include "bench/cli/gates.h"
#include "bench/cli/loaded_runs.h"
#include "bench/verdict/history/history_print.h"
#include "kernels/base/map.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct option_spec options[] = {
    GATE_OPTIONS,
    WHERE_OPTION,
    {"csv", NULL, "print CSV, with a row for each case in each run", false},
    {"json", NULL, "print JSON", false},
    {0},
};

struct history_call {
    struct gates gates;
    struct strings folders;
    struct map real_paths;
    struct loaded_runs loaded;
    struct history history;
    struct checks checks;
};

static bool is_run(const char *folder)
{
    return access(intern_format("%s/summary.csv", folder), F_OK) == 0;
}

/* A link such as `latest` must not count as another night. */
static void add_once(struct history_call *call, const char *folder)
{
    char *real = realpath(folder, NULL);
    size_t count = call->folders.count;
    if (map_add(&call->real_paths, real ? real : folder, count) == count)
        strings_add(&call->folders, folder);
    free(real);
}

/* A folder of runs stands for them. What is neither is left for results_load to refuse. */
static void add_runs(struct history_call *call, const char *folder)
{
    struct dirent **names = NULL;
    int count = is_run(folder) ? 0 : scandir(folder, &names, NULL, alphasort);
    bool found = false;
    for (int i = 0; i < count; i++) {
        const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
        const char *inner = intern_format("%s%s%s", folder, slash, names[i]->d_name);
        if (names[i]->d_name[0] != '.' && is_run(inner)) {
            add_once(call, inner);
            found = true;
        }
        free(names[i]);
    }
    free(names);
    if (!found)
        add_once(call, folder);
}

static int load(const struct arguments *arguments, struct history_call *call,
                struct problem *problem)
{
    if (gates_parse(arguments, &call->gates, problem))
        return -1;
    for (size_t i = 0; i < arguments->operands.count; i++)
        add_runs(call, arguments->operands.items[i]);
    return runs_load(arguments, &call->folders, &call->loaded, problem);
}

/* A config grows over the months, so some runs may lack the cases. */
static int select_cases(struct loaded_runs *loaded, struct problem *problem)
{
    struct problem lacking = {0};
    bool any = false;
    for (size_t i = 0; i < loaded->count; i++) {
        lacking = (struct problem){0};
        any |= where_select(&loaded->where, &loaded->runs[i], &loaded->cases[i], &lacking) == 0;
    }
    return any ? 0 : FAIL(problem, "%s", lacking.text);
}

/* Returns the stream for the gate's sentence. */
static FILE *print(const struct arguments *arguments, const struct history_call *call)
{
    struct text text = {0};
    if (option_given(arguments, "json")) {
        json_open(&text, NULL, "{");
        json_integer(&text, "format", 1);
        history_add_json(&call->history, &text);
        checks_add_json(&call->gates, &call->checks, &text, "gate");
        json_close(&text, "}");
        text_add(&text, "\n");
    } else if (option_given(arguments, "csv")) {
        history_add_csv(&call->history, &text);
    } else {
        history_print(&call->history, stdout);
    }
    FILE *prose = text.length ? stderr : stdout;
    fputs(text_string(&text), stdout);
    text_free(&text);
    if (prose == stdout || gates_given(&call->gates))
        history_print_conclusion(&call->history, prose);
    return prose;
}

static int carry_out(const struct arguments *arguments, struct history_call *call,
                     struct problem *problem)
{
    if (load(arguments, call, problem))
        return EXIT_USAGE;
    if (select_cases(&call->loaded, problem))
        return EXIT_FAILED;
    struct history *history = &call->history;
    history_make(call->loaded.runs, call->loaded.cases, call->loaded.count, history);
    if (gates_check_run(&call->gates, history->runs[history->run_count - 1].results, problem))
        return EXIT_USAGE;
    history_add_checks(history, &call->gates, &call->checks);
    return gates_finish(arguments, &call->gates, &call->checks, print(arguments, call), problem);
}

static int run(const struct arguments *arguments, struct problem *problem)
{
    struct history_call call = {0};
    int code = carry_out(arguments, &call, problem);
    checks_free(&call.checks);
    history_free(&call.history);
    runs_free(&call.loaded);
    map_free(&call.real_paths);
    strings_free(&call.folders);
    return code;
}

const struct command command_history = {
    .name = "history",
    .usage = "DIR... [options]",
    .summary = "Follow each case over many runs, and name the run in which it changed.\n"
               "DIR is a run, or a folder of runs.",
    .options = options,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
