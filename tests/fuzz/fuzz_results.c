/* An input is a run's summary.csv, samples.csv and run.yaml, with a form feed between them.
 * `bench compare` and `bench plan` read that run. */
#include "tests/fuzz/fuzz.h"

#include "bench/cli/command.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <string.h>

static char folder[] = FUZZ_FOLDER;
static const char *const paths[] = {FUZZ_FOLDER "/summary.csv", FUZZ_FOLDER "/samples.csv",
                                    FUZZ_FOLDER "/run.yaml"};

static void write_files(const char *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const char *end = memchr(bytes, '\f', size);
        size_t length = end ? (size_t)(end - bytes) : size;
        struct text contents = {0};
        struct problem problem = {0};
        text_add_bytes(&contents, bytes, length);
        REQUIRE(replace_file(paths[i], &contents, &problem) == 0, problem.text);
        text_free(&contents);
        bytes += length + (end != NULL);
        size -= length + (end != NULL);
    }
}

/* Only the streams are redirected, so that the sanitizers can still report. */
static void run_quietly(const struct command *command, int count, char **words)
{
    struct arguments arguments = {0};
    struct problem problem = {0};
    bool help;
    REQUIRE(arguments_parse(command, count, words, &arguments, &help, &problem) == 0, problem.text);
    FILE *out = stdout, *err = stderr, *nowhere = fopen("/dev/null", "w");
    REQUIRE(nowhere, "/dev/null");
    stdout = stderr = nowhere;
    command->run(&arguments, &problem);
    stdout = out;
    stderr = err;
    fclose(nowhere);
    arguments_free(&arguments);
}

extern const struct command command_compare, command_plan;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    make_fuzz_folder();
    write_files((const char *)data, size);
    run_quietly(&command_compare, 3, (char *[]){folder, "--by=io", "--best"});
    run_quietly(&command_compare, 3, (char *[]){folder, folder, "--fail-slower=10%"});
    run_quietly(&command_plan, 2, (char *[]){folder, "--size=1TiB"});
    return 0;
}
