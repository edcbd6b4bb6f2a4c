/* Reads an input as one rank's notes or calls, by its first line, and makes a recording's model and
 * summary from it. Whatever is refused must have a cause. */
#include "tests/fuzz/fuzz.h"

#include "bench/tools/record/activity.h"
#include "bench/tools/record/folder.h"
#include "bench/tools/record/hazard_uses.h"
#include "bench/tools/record/jobs.h"
#include "bench/tools/record/model_files.h"
#include "bench/tools/record/trace_calls.h"
#include "bench/tools/record/trace_notes.h"
#include "kernels/base/files.h"

#include <string.h>

enum { MOST_CALLS = 20000, MOST_MEMBERS = 64, MOST_STEPS = 1 << 18 };

/* A few bytes may rightly stand for a billion calls. */
static bool is_short(const char *path)
{
    struct call_reader reader;
    struct problem problem = {0};
    int got = call_reader_open(&reader, path, &problem) ? -1 : 1;
    while (got > 0 && reader.calls < MOST_CALLS && reader.bytes < MOST_STEPS)
        got = call_reader_next(&reader, &problem);
    call_reader_close(&reader);
    return got <= 0;
}

static int read_calls(const char *folder, struct trace *trace, struct problem *problem)
{
    struct activity activity;
    struct strings jobs = jobs_list(folder);
    unsigned uses;
    bool failed = activity_read(folder, &activity, problem) ||
                  hazard_uses_find(&jobs, &uses, problem) || trace_add_calls(trace, &jobs, problem);
    struct strings failures = activity_failures(&activity);
    strings_free(&failures);
    strings_free(&jobs);
    activity_free(&activity);
    return failed ? -1 : 0;
}

static void make_model(struct trace *trace, const char *folder)
{
    struct problem problem = {0};
    bool moved;
    trace_finish(trace);
    trace->steps_left = MOST_STEPS;
    for (size_t i = 0; i < trace->session_count; i++)
        if (trace->sessions[i].members > MOST_MEMBERS)
            return;
    FILE *nowhere = fopen("/dev/null", "w");
    REQUIRE(model_files_write(trace, folder, NULL, nowhere, &moved, &problem) == 0, problem.text);
    fclose(nowhere);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *folder = FUZZ_FOLDER "/recording";
    char path[64];
    struct problem problem = {0};
    struct trace trace = {.most_repeats = MOST_CALLS};
    make_fuzz_folder();
    snprintf(path, sizeof path, "%s/" CALLS_FOLDER, folder);
    REQUIRE(make_folders(path, &problem) == 0, problem.text);
    snprintf(path, sizeof path, "%s/" CALLS_FOLDER "/0", folder);
    REQUIRE(replace_file(path, &(struct text){(char *)data, size, size}, &problem) == 0,
            problem.text);
    bool has_calls =
        size >= strlen(CALLS_MAGIC) && memcmp(data, CALLS_MAGIC, strlen(CALLS_MAGIC)) == 0;
    if (!has_calls || is_short(path)) {
        if (has_calls ? read_calls(folder, &trace, &problem)
                      : trace_add_file(&trace, path, &problem))
            REQUIRE(strstr(problem.text, "damaged"), problem.text);
        else
            make_model(&trace, folder);
    }
    trace_free(&trace);
    remove_tree(folder);
    return 0;
}
