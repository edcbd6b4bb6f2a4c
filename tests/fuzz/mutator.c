/* A seeded mutation fuzzer for compilers without libFuzzer. It keeps the inputs that reach new
 * code, and saves the one that fails. Usage: PROGRAM SEED RUNS FILE_OR_FOLDER... */
#include "tests/fuzz/fuzz.h"

#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_INPUT = 8192, EDGE_SLOTS = 1 << 16, HANG_SECONDS = 60 };

static struct text input, *corpus;
static size_t corpus_count;
static uint64_t random_state;
static bool edge_seen[EDGE_SLOTS], tracing;
static size_t edge_count;
static uintptr_t previous_block;
static char *failure_path;

/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler and its sanitizers call these. */
void __sanitizer_cov_trace_pc(void);
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

void __sanitizer_cov_trace_pc(void)
{
    /* An offset, because addresses differ from run to run. */
    uintptr_t block = (uintptr_t)__builtin_return_address(0) - (uintptr_t)&random_state;
    bool *seen = &edge_seen[(block ^ previous_block * 31) % EDGE_SLOTS];
    previous_block = block;
    if (tracing && !*seen) {
        *seen = true;
        edge_count++;
    }
}

const char *__asan_default_options(void)
{
    return "abort_on_error=1:quarantine_size_mb=32";
}

const char *__ubsan_default_options(void)
{
    return "abort_on_error=1:print_stacktrace=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* NOLINTBEGIN(bugprone-signal-handler): write_fully only calls write. */
static void save_failure(int signal_number)
{
    static const char note[] = "\nThe input is saved as ";
    int fd = tracing ? open(failure_path, O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
    if (fd >= 0 && write_fully(fd, input.data, input.length)) {
        write_fully(STDERR_FILENO, note, sizeof note - 1);
        write_fully(STDERR_FILENO, failure_path, strlen(failure_path));
        write_fully(STDERR_FILENO, "\n", 1);
    }
    _Exit(128 + signal_number);
}
/* NOLINTEND(bugprone-signal-handler) */

static size_t below(size_t limit)
{
    return limit ? (size_t)(random_next(&random_state) % limit) : 0;
}

struct span {
    size_t start, length;
};

/* A few bytes, a word or a line, so that many mutants keep their structure. */
static struct span pick_span(const struct text *text, const char *borders)
{
    size_t start = below(text->length + 1), end = start;
    if (!borders)
        return (struct span){start,
                             below((size_t)size_min(8, (int64_t)(text->length - start)) + 1)};
    while (start && !strchr(borders, text->data[start - 1]))
        start--;
    while (end < text->length && !strchr(borders, text->data[end]))
        end++;
    return (struct span){start, end - start};
}

static void add_replacement(struct text *mutant, const char *borders)
{
    static const char *const tokens[] = {
        "0",          "1",          "-1",
        "1e5",        "1e400",      "nan",
        "2147483647", "2147483648", "9223372036854775807",
        "0.5",        "max",        "..",
        "x",          "\"",         "'",
        "\"\"",       "[",          "]",
        "{",          "}",          "[]",
        "{}",         ",",          ";",
        ":",          ": ",         "- ",
        "=",          "\\",         "\n",
        "\r\n",       "\t",         " ",
        "#",          "&a ",        "*a",
        "<<: ",       "---\n",      "$",
        "${",         ":-",         "~",
        "$$",         "%",          "\xEF\xBB\xBF",
        "\xC3\xA9",   "\xFF\xFE",
    };
    const struct text *donor = &corpus[below(corpus_count)];
    struct span span = pick_span(donor, borders);
    size_t kind = below(8);
    if (kind < 4)
        text_add_bytes(mutant, text_string(donor) + span.start, span.length);
    else if (kind < 6)
        text_add(mutant, tokens[below(COUNT_OF(tokens))]);
    else if (kind < 7)
        text_add_bytes(mutant, &(char){(char)below(256)}, 1);
}

static void mutate(void)
{
    static const char *const grains[] = {NULL, "\n", "\n ,;:=[]{}\"", "\n ,;:=[]{}\""};
    const char *borders = grains[below(COUNT_OF(grains))];
    struct span cut = pick_span(&input, borders);
    if (below(4) == 0)
        cut.length = 0;
    struct text mutant = {0};
    text_add_bytes(&mutant, input.data, cut.start);
    add_replacement(&mutant, borders);
    size_t rest = cut.start + cut.length;
    text_add_bytes(&mutant, input.data + rest, input.length - rest);
    text_free(&input);
    input = mutant;
    input.length = (size_t)size_min((int64_t)input.length, LONGEST_INPUT);
}

/* Returns whether the input reached new code. Its copy has the exact size, for ASan to guard. */
static bool try_input(void)
{
    size_t known = edge_count;
    uint8_t *exact = memcpy(xcalloc(input.length, 1), input.data, input.length);
    alarm(HANG_SECONDS);
    tracing = true;
    LLVMFuzzerTestOneInput(exact, input.length);
    tracing = false;
    free(exact);
    return edge_count > known;
}

static void keep_input(void)
{
    text_add_bytes(APPEND(corpus, corpus_count), input.data, input.length);
}

static int try_seeds(const char *path, struct problem *problem)
{
    glob_t files;
    char *pattern = xformat("%s/*", path);
    bool folder = glob(pattern, 0, NULL, &files) == 0;
    int result = 0;
    for (size_t i = 0; result == 0 && i < (folder ? files.gl_pathc : 1); i++) {
        text_clear(&input);
        text_add(&input, "");
        result = read_file(folder ? files.gl_pathv[i] : path, MIB, &input, problem);
        if (result == 0) {
            try_input();
            keep_input();
        }
    }
    globfree(&files);
    free(pattern);
    return result;
}

static void try_mutants(int64_t runs)
{
    for (int64_t run = 0; run < runs; run++) {
        const struct text *parent = &corpus[below(corpus_count)];
        text_clear(&input);
        text_add_bytes(&input, parent->data, parent->length);
        do
            mutate();
        while (below(3) == 0);
        if (try_input())
            keep_input();
    }
}

int main(int count, char **words)
{
    struct problem problem = {0};
    int64_t seed = 0, runs = 0;
    bool failed = count < 4 || parse_count(words[1], 0, INT64_MAX, &seed, &problem) ||
                  parse_count(words[2], 0, INT64_MAX, &runs, &problem);
    random_state = (uint64_t)seed;
    failure_path = xformat("%s.failure", program_invocation_name);
    signal(SIGABRT, save_failure);
    signal(SIGALRM, save_failure);
    for (int i = 3; !failed && i < count; i++)
        failed = try_seeds(words[i], &problem);
    if (failed) {
        printf("%s\nUsage: %s SEED RUNS FILE_OR_FOLDER...\n", problem.text, words[0]);
        return 2;
    }
    try_mutants(runs);
    printf("%zu inputs kept, %zu edges reached\n", corpus_count, edge_count);
    return 0;
}
