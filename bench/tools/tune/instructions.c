#include "bench/tools/tune/instructions.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/params/mapping.h"
#include "bench/case/system/install.h"
#include "bench/case/table/table.h"
#include "bench/verdict/explain/remedies.h"
#include "kernels/base/files.h"

#include <stdlib.h>
#include <string.h>

static void add_info_calls(const struct strings *hints, struct strings *program)
{
    for (size_t i = 0; i < hints->count; i++) {
        struct text line = {0};
        for (const char *at = hints->items[i], *equals = strchr(at, '='); *at; at++)
            if (at == equals)
                text_add(&line, "\", \"");
            else
                text_printf(&line, "%s%c", strchr("\"\\?", *at) ? "\\" : "", *at);
        strings_printf(program, "MPI_Info_set(info, \"%s\");", intern_text(&line));
    }
}

static void add_changes(const struct bench_case *original, const struct measurement *tuned,
                        struct strings *program)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *value = tuned->is.values[id];
        if ((params[id].flags & (PARAM_LAUNCH | PARAM_STRIPING | PARAM_MAPPING)) ||
            !(params[id].flags & PARAM_TUNABLE) || !*value || value == original->values[id] ||
            case_is_implied(&tuned->is, id) ||
            !(case_has(&tuned->is, id) || case_has(original, id)))
            continue;
        struct remedy remedy = remedy_of_change(id, value);
        strings_printf(program, "/* %s: %s */", params[id].name,
                       id == PARAM_CHUNK && tuned->facts[METRIC_CHUNK] ? tuned->facts[METRIC_CHUNK]
                                                                       : value);
        if (remedy.action)
            strings_printf(program, "/* %s. */", remedy.action);
        if (remedy.gives_up)
            strings_printf(program, "/* That gives up %s. */", remedy.gives_up);
        if (id == PARAM_ACCESS && equal(value, "aggregate"))
            strings_printf(program, "/* A short example to copy: %s/docs/aggregate.c */",
                           install_data_folder());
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

/* Takes over the text. */
static void save(struct tuning *tuning, const char *name, struct text *contents)
{
    replace_file(intern_format("%s/%s", tuning->folder, name), contents,
                 &tuning->confirmation.store.problem);
    text_free(contents);
}

static void add_script(struct tuning *tuning, const struct measurement *tuned,
                       const struct safety *safety, const char *suffix, struct strings *script)
{
    const struct node *manifest = tuning->search.manifest;
    const char *io = tuned->facts[METRIC_IO], *name = intern_format("romio-hints%s.txt", suffix);
    struct bench_case shown = tuned->is;
    job_script_complete_striping(shown.values, tuned->facts[METRIC_LAYOUT],
                                 tuned->facts[METRIC_STRIPE_COUNT],
                                 tuned->facts[METRIC_STRIPE_SIZE]);
    struct text hints = {0};
    struct strings lines = {0};
    char *folder = realpath(tuning->folder, NULL);
    job_script_hints_file(shown.values, io, &hints);
    if (hints.length)
        save(tuning, name, &hints);
    job_script_lines(shown.values, io, manifest,
                     intern_format("%s/%s", folder ? folder : tuning->folder, name), &lines);
    if (!tuning->on_program)
        job_script_machine_lines(manifest, &lines);
    for (size_t i = 0; i < lines.count; i++)
        strings_add(script, safety_guard_script(safety, lines.items[i]));
    strings_free(&lines);
    free(folder);
}

/* `remark` may be NULL. */
static void write_script(struct tuning *tuning, const char *suffix, const char *remark,
                         const struct strings *program, const struct strings *script)
{
    struct text file = {0};
    add_comment(&file, "From bench tune. Source this in the job script, before the launcher.");
    if (remark)
        add_comment(&file, remark);
    if (program->count)
        add_comment(&file, "It was measured together with these changes to the program:");
    for (size_t i = 0; i < program->count; i++)
        add_comment(&file, intern_format("  %s", program->items[i]));
    for (size_t i = 0; i < script->count; i++)
        text_printf(&file, "%s\n", script->items[i]);
    save(tuning, intern_format("settings%s.sh", suffix), &file);
}

void keep_default(struct tuning *tuning)
{
    const struct measurement *usual = tuning_default(tuning);
    struct safety safety = tuning_check(tuning, &usual->is);
    struct strings script = {0};
    const char *remark = safety.sentence;
    if (safety.clearance == CLEARANCE_REFUSED)
        remark = intern_format(
            "The config's own setting is not advised, so settings.sh sets nothing. %s", remark);
    else if (measurement_has_times(usual) && !tuning->replay && !tuning->on_program)
        add_script(tuning, usual, &safety, "", &script);
    if (remark)
        print_wrapped(stdout, "%s", remark);
    write_script(tuning, "", remark, &(struct strings){0}, &script);
    strings_free(&script);
}

struct safety confirm_safety(struct tuning *tuning, const struct measurement *tuned)
{
    struct safety safety = tuning_check(tuning, &tuned->is);
    if (safety.clearance == CLEARANCE_REFUSED)
        print_wrapped(stdout, "Do not use %s after all. %s", tuning_name(tuning, &tuned->is),
                      safety.sentence);
    return safety;
}

bool give_instructions(struct tuning *tuning, const struct measurement *tuned, const char *suffix)
{
    struct safety safety = confirm_safety(tuning, tuned);
    if (safety.clearance == CLEARANCE_REFUSED)
        return false;
    struct strings script = {0}, program = {0}, hints = {0};
    if (safety.sentence)
        print_wrapped(stdout, "%s", safety.sentence);
    add_script(tuning, tuned, &safety, suffix, &script);
    add_changes(&tuning_default(tuning)->is, tuned, &program);
    write_script(tuning, suffix, safety.sentence, &program, &script);
    /* A program's own hints win over those of a job script, so it must change them itself. */
    if (!keeps_program(tuning, &tuned->is, tuned->facts[METRIC_IO]))
        mapping_entries(tuned->is.values[PARAM_HINTS], &hints);
    add_info_calls(&hints, &program);
    print_part(
        intern_format("In the job script (or source %s/settings%s.sh):", tuning->folder, suffix),
        &script);
    print_part("In the program:", &program);
    struct text yaml = {0};
    case_write_config(&tuning->confirmation.settings, &tuned->is, &yaml);
    save(tuning, intern_format("tuned%s.yaml", suffix), &yaml);
    strings_free(&hints);
    return true;
}
