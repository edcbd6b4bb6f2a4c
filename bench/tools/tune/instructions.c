#include "bench/tools/tune/instructions.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/params/mapping.h"
#include "bench/case/system/install.h"
#include "bench/case/table/table.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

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
                        struct strings *program)
{
    const char *const *before = original->values, *const *after = tuned->is.values;
    if (before[PARAM_ACCESS] != after[PARAM_ACCESS] && equal(after[PARAM_ACCESS], "aggregate")) {
        strings_add(
            program,
            "/* exchange the blocks into contiguous slabs, and let each rank move its slab */");
        strings_printf(program, "/* a short example to copy: %s/docs/aggregate.c */",
                       install_data_folder());
    } else if (before[PARAM_ACCESS] != after[PARAM_ACCESS]) {
        strings_printf(program, "/* use %s reads and writes */", after[PARAM_ACCESS]);
    }
    if (before[PARAM_CHUNK] != after[PARAM_CHUNK] && tuned->facts[METRIC_CHUNK])
        strings_printf(program, "/* chunks of %s: H5Pset_chunk, nc_def_var_chunking */",
                       tuned->facts[METRIC_CHUNK]);
    if (before[PARAM_ALIGNMENT] != after[PARAM_ALIGNMENT])
        strings_printf(program,
                       "/* align to %s bytes: H5Pset_alignment, nc_set_alignment, ncmpi__enddef */",
                       after[PARAM_ALIGNMENT]);
    if (before[PARAM_COLLECTIVE_METADATA] != after[PARAM_COLLECTIVE_METADATA] &&
        equal(after[PARAM_COLLECTIVE_METADATA], "true"))
        strings_add(program,
                    "H5Pset_all_coll_metadata_ops(fapl, 1); H5Pset_coll_metadata_write(fapl, 1);");
}

/* The tunables that the search never changes, but that a case of the config may have brought in. */
static void add_other_changes(const struct bench_case *original, const struct bench_case *tuned,
                              struct strings *program)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        if ((params[id].flags & (PARAM_LAUNCH | PARAM_STRIPING | PARAM_MAPPING)) ||
            !(params[id].flags & PARAM_TUNABLE) || id == PARAM_ACCESS || id == PARAM_CHUNK ||
            id == PARAM_ALIGNMENT || id == PARAM_COLLECTIVE_METADATA)
            continue;
        const char *value = tuned->values[id];
        if (*value && value != original->values[id] && !case_is_implied(tuned, id) &&
            (case_has(tuned, id) || case_has(original, id)))
            strings_printf(program, "/* %s: %s */", params[id].name, value);
    }
}

static void print_part(const char *title, struct strings *lines)
{
    if (lines->count) {
        putchar('\n');
        print_line(stdout, "%s", title);
    }
    for (size_t i = 0; i < lines->count; i++)
        print_line(stdout, "  %s", lines->items[i]);
    strings_free(lines);
}

static void add_script(struct run *run, const struct measurement *tuned, const char *suffix,
                       struct strings *lines)
{
    const char *io = tuned->facts[METRIC_IO];
    struct bench_case shown = tuned->is;
    job_script_complete_striping(shown.values, tuned->facts[METRIC_STRIPE_COUNT],
                                 tuned->facts[METRIC_STRIPE_SIZE]);
    struct text hints = {0};
    char *folder = realpath(run->store.folder, NULL);
    char *path = xformat("%s/romio-hints%s.txt", folder ? folder : run->store.folder, suffix);
    job_script_hints_file(shown.values, io, &hints);
    if (hints.length)
        store_replace(&run->store, strrchr(path, '/') + 1, &hints);
    job_script_lines(shown.values, io, run->manifest, path, lines);
    job_script_machine_lines(run->manifest, lines);
    free(path);
    free(folder);
}

/* Leaves in `script` and `program` what is to be done in each. */
static void write_script(struct run *run, const struct bench_case *original,
                         const struct measurement *tuned, const char *suffix,
                         struct strings *script, struct strings *program)
{
    add_script(run, tuned, suffix, script);
    add_changes(original, tuned, program);
    add_other_changes(original, &tuned->is, program);
    struct text file = {0};
    text_add(&file, "# From bench tune. Source this in the job script, before the launcher.\n");
    if (program->count)
        text_add(&file, "# It was measured together with these changes to the program:\n");
    for (size_t i = 0; i < program->count; i++) {
        text_add(&file, "#   ");
        text_add_printable(&file, program->items[i]);
        text_add(&file, "\n");
    }
    for (size_t i = 0; i < script->count; i++)
        text_printf(&file, "%s\n", script->items[i]);
    char *name = xformat("settings%s.sh", suffix);
    store_replace(&run->store, name, &file);
    free(name);
}

void write_settings(struct run *run, const struct bench_case *original,
                    const struct measurement *tuned, const char *suffix)
{
    struct strings script = {0}, program = {0};
    write_script(run, original, tuned, suffix, &script, &program);
    strings_free(&script);
    strings_free(&program);
}

void give_instructions(struct run *run, const struct bench_case *original,
                       const struct measurement *tuned, const char *suffix)
{
    struct strings script = {0}, program = {0}, hints = {0};
    write_script(run, original, tuned, suffix, &script, &program);
    /* A program's own hints win over those of a job script, so it must change them itself. */
    if (!job_script_can_change(original->values, tuned->is.values, tuned->facts[METRIC_IO]))
        mapping_entries(tuned->is.values[PARAM_HINTS], &hints);
    add_info_calls(&hints, &program);
    char *title =
        xformat("In the job script (or source %s/settings%s.sh):", run->store.folder, suffix);
    print_part(title, &script);
    print_part("In the program:", &program);

    struct text yaml = {0};
    char *name = xformat("tuned%s.yaml", suffix);
    case_write_config(&run->settings, &tuned->is, &yaml);
    store_replace(&run->store, name, &yaml);
    free(name);
    free(title);
    strings_free(&hints);
}
