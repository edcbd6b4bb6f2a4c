#include "bench/tune/instructions.h"

#include "bench/case/mapping.h"
#include "bench/mpi/stack.h"
#include "bench/table/table.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

static void add_export(struct strings *lines, const char *entry)
{
    struct text line = {0};
    size_t name = strcspn(entry, "=");
    text_printf(&line, "export %.*s=", (int)name, entry);
    text_add_shell_word(&line, entry + name + 1);
    strings_add(lines, text_string(&line));
    text_free(&line);
}

static void add_hints_file(struct run *run, const struct strings *hints, struct strings *script)
{
    struct text contents = {0};
    for (size_t i = 0; i < hints->count; i++) {
        size_t key = strcspn(hints->items[i], "=");
        text_printf(&contents, "%.*s %s\n", (int)key, hints->items[i], hints->items[i] + key + 1);
    }
    store_replace(&run->store, "romio-hints.txt", &contents);
    char *folder = realpath(run->store.folder, NULL);
    char *entry = xformat("ROMIO_HINTS=%s/romio-hints.txt", folder ? folder : run->store.folder);
    add_export(script, entry);
    free(entry);
    free(folder);
}

static void add_striping(const struct spec *spec, struct strings *script)
{
    struct text line = {0};
    if (spec->stripe_count)
        text_printf(&line, " -c %lld", (long long)spec->stripe_count);
    if (spec->stripe_size)
        text_printf(&line, " -S %lldK", (long long)spec->stripe_size / 1024);
    if (line.length)
        strings_printf(script, "lfs setstripe%s \"$OUTPUT_FOLDER\"", line.data);
    text_free(&line);
}

static void add_c_string(struct text *text, const char *string, size_t length)
{
    text_add(text, "\"");
    for (size_t i = 0; i < length; i++)
        text_printf(text, "%s%c", strchr("\"\\?", string[i]) ? "\\" : "", string[i]);
    text_add(text, "\"");
}

static void add_info_calls(const struct strings *hints, struct strings *program)
{
    for (size_t i = 0; i < hints->count; i++) {
        const char *entry = hints->items[i], *value = strchr(entry, '=') + 1;
        struct text line = {0};
        add_c_string(&line, entry, (size_t)(value - 1 - entry));
        text_add(&line, ", ");
        add_c_string(&line, value, strlen(value));
        strings_printf(program, "MPI_Info_set(info, %s);", line.data);
        text_free(&line);
    }
}

static void add_changes(const struct bench_case *original, const struct measurement *tuned,
                        const struct spec *spec, struct strings *program)
{
    static const char *const accesses[] = {
        "use collective reads and writes",
        "use independent reads and writes",
        "exchange the blocks into contiguous slabs with MPI_Alltoallw, and let each rank move its "
        "slab",
    };
    const char *const *before = original->values, *const *after = tuned->is.values;
    if (before[PARAM_ACCESS] != after[PARAM_ACCESS])
        strings_printf(program, "/* %s */", accesses[spec->access]);
    if (before[PARAM_CHUNK] != after[PARAM_CHUNK] && tuned->facts[METRIC_CHUNK])
        strings_printf(program, "/* chunks of %s: H5Pset_chunk, nc_def_var_chunking */",
                       tuned->facts[METRIC_CHUNK]);
    if (before[PARAM_ALIGNMENT] != after[PARAM_ALIGNMENT])
        strings_printf(program,
                       "/* align to %s bytes: H5Pset_alignment, nc_set_alignment, ncmpi__enddef */",
                       after[PARAM_ALIGNMENT]);
    if (before[PARAM_COLLECTIVE_METADATA] != after[PARAM_COLLECTIVE_METADATA] &&
        spec->collective_metadata)
        strings_add(program,
                    "H5Pset_all_coll_metadata_ops(fapl, 1); H5Pset_coll_metadata_write(fapl, 1);");
}

/* The tunables that the search never changes, but that a case of the config may have brought in. */
static void add_other_changes(const struct bench_case *original, const struct bench_case *tuned,
                              struct strings *program)
{
    static const enum param_id ids[] = {PARAM_STEPS, PARAM_LAYOUT, PARAM_FILTER,      PARAM_SHUFFLE,
                                        PARAM_FILES, PARAM_FILL,   PARAM_NONBLOCKING, PARAM_BIND};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *value = tuned->values[ids[i]];
        if (*value && value != original->values[ids[i]] && !case_is_implied(tuned, ids[i]) &&
            (case_has(tuned, ids[i]) || case_has(original, ids[i])))
            strings_printf(program, "/* %s: %s */", params[ids[i]].name, value);
    }
}

static void print_part(const char *title, struct strings *lines, FILE *out)
{
    if (lines->count)
        fprintf(out, "\n%s\n", title);
    for (size_t i = 0; i < lines->count; i++)
        print_line(out, "  %s", lines->items[i]);
    strings_free(lines);
}

void instructions_print(struct run *run, const struct bench_case *original,
                        const struct measurement *tuned, FILE *out)
{
    struct spec spec;
    struct problem ignored = {0};
    struct strings variables = {0}, hints = {0}, script = {0}, program = {0};
    if (case_to_spec(tuned->is.values, &spec, &ignored) == 0 &&
        stack_case_variables(&spec, &variables, &ignored) == 0) {
        for (size_t i = 0; i < variables.count; i++)
            add_export(&script, variables.items[i]);
        mapping_entries(tuned->is.values[PARAM_HINTS], &hints);
        if (hints.count && tuned->facts[METRIC_IO] && equal(tuned->facts[METRIC_IO], "romio"))
            add_hints_file(run, &hints, &script);
        add_striping(&spec, &script);
        add_changes(original, tuned, &spec, &program);
        add_other_changes(original, &tuned->is, &program);
        add_info_calls(&hints, &program);
    }
    print_part("In the job script:", &script, out);
    print_part("In the program:", &program, out);
    struct text yaml = {0};
    case_write_config(&run->settings, &tuned->is, &yaml);
    store_replace(&run->store, "tuned.yaml", &yaml);
    strings_free(&variables);
    strings_free(&hints);
}
