#include "bench/tools/try/candidate.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/mpi/stack.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/param_set.h"
#include "bench/case/system/process.h"
#include "bench/case/system/secrets.h"
#include "bench/case/table/table.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SOURCING_SECONDS 120.0

static const enum param_id components[] = {PARAM_IO, PARAM_PML, PARAM_FCOLL};

const char *candidate_obstacle(enum param_id id)
{
    if (params[id].flags & PARAM_STRIPING)
        return "a job script sets it with lfs commands, and " STRIPING_OBSTACLE
               ". bench tune -- COMMAND measures it on the program's replay";
    if (id == PARAM_LABEL || id == PARAM_HINTS ||
        (params[id].flags & PARAM_LAUNCH && params[id].flags & PARAM_TUNABLE && id != PARAM_BIND))
        return NULL;
    return params[id].flags & PARAM_LAUNCH
               ? "it is up to the launcher in your command"
               : "the program decides it, and a job script cannot. Measure it on a model of the "
                 "program, from bench record";
}

void candidate_of_own(struct candidate *candidate)
{
    *candidate = (struct candidate){.name = intern("the program's own settings")};
    for (char **entry = environ; *entry; entry++)
        strings_add(&candidate->environment, *entry);
}

static void values_of(const struct candidate *candidate, const char *values[PARAM_COUNT])
{
    for (int id = 0; id < PARAM_COUNT; id++)
        values[id] = candidate->variant.given[id] ? candidate->variant.given[id] : intern("");
}

/* The MPI-IO that a hint is for, where the setting names none. */
static const char *usual_io(void)
{
    const char *chosen = getenv("OMPI_MCA_io");
    bool romio = chosen && (starts_with(chosen, "romio") || equal(chosen, "^ompio"));
    return mpi_flavour->only_io ? mpi_flavour->only_io : romio ? "romio" : "ompio";
}

int candidate_of_variant(const struct variant *variant, struct candidate *candidate,
                         struct problem *problem)
{
    const char *before[PARAM_COUNT], *after[PARAM_COUNT];
    candidate_of_own(candidate);
    values_of(candidate, before);
    for (int id = 0; id < PARAM_COUNT; id++)
        candidate->variant.given[id] = candidate_obstacle(id) ? NULL : variant->given[id];
    values_of(candidate, after);
    struct param_set named = changed_params(after);
    candidate->name = describe_values(after, params_without(named, PARAM_SET(PARAM_LABEL)));
    if (!*candidate->name)
        candidate->name = describe_values(after, named);
    if (!job_script_can_change(before, after, usual_io()))
        return FAIL(problem,
                    "%s cannot be tried: ompio takes only cb_nodes and cb_buffer_size from outside "
                    "the program, and no library takes a hint with a space. For ROMIO's hints, "
                    "add --set io=romio",
                    candidate->name);
    return 0;
}

const char *candidate_script(const struct candidate *candidate, const struct node *manifest)
{
    const char *values[PARAM_COUNT];
    struct strings lines = {0};
    struct text script = {0};
    values_of(candidate, values);
    job_script_lines(values, usual_io(), manifest, NULL, &lines);
    for (size_t i = 0; i < candidate->unset.count; i++)
        text_printf(&script, "unset %s\n", candidate->unset.items[i]);
    for (size_t i = 0; i < lines.count; i++)
        text_printf(&script, "%s\n", lines.items[i]);
    strings_free(&lines);
    return intern_text(&script);
}

static const char *name_of(const char *entry)
{
    return intern_format("%.*s", (int)strcspn(entry, "="), entry);
}

/* The shell's own, and its functions, are no settings. */
static bool is_setting(const char *entry)
{
    return !starts_with_any(entry, LIST("_=", "PWD=", "OLDPWD=", "SHLVL=", "BASH_FUNC_"));
}

static void take_changes(const struct strings *before, const struct strings *after,
                         struct candidate *candidate)
{
    struct strings *environment = &candidate->environment, kept = {0};
    struct map names = {0};
    for (size_t i = 0; i < after->count; i++) {
        map_add(&names, name_of(after->items[i]), i);
        if (is_setting(after->items[i]) && !strings_contain(before, after->items[i])) {
            variable_put(environment, after->items[i]);
            strings_add(&candidate->set, name_of(after->items[i]));
        }
    }
    for (size_t i = 0, place; i < before->count; i++)
        if (is_setting(before->items[i]) && !map_find(&names, name_of(before->items[i]), &place))
            strings_add(&candidate->unset, name_of(before->items[i]));
    for (size_t i = 0; i < environment->count; i++)
        if (!strings_contain(&candidate->unset, name_of(environment->items[i])))
            strings_add(&kept, environment->items[i]);
    strings_free(environment);
    *environment = kept;
    map_free(&names);
}

/* The shell prints its variables before and after, and between them whatever the file prints. An
 * empty record ends each of the three. Striping would stay on the folder, so lfs only leaves a
 * record of its call, wherever its output is sent. */
static int source(const char *path, const char *folder, struct candidate *candidate,
                  struct problem *problem)
{
    static const char program[] =
        "exec 19>&1; lfs() { printf '\\0lfs %s\\0-' \"$*\" >&19; }\n"
        ": \"${OUTPUT_FOLDER:=\\$OUTPUT_FOLDER}\"\n"
        "cd -- \"$1\" && shift && command env -0 && printf '\\0-' || exit\n"
        ". \"$0\"; [ $? -lt 2 ] && printf '\\0\\0' && command -p env -0";
    struct strings argv = {
        (char *[]){"bash", "-c", (char *)program, (char *)path, (char *)folder, NULL}, 5};
    struct strings lists[3] = {{0}}, *list = lists;
    struct text output = {0};
    struct problem unspoken = {0}; /* it would quote a variable */
    int result =
        process_capture(&argv, &candidate->environment, SOURCING_SECONDS, &output, &unspoken);
    for (size_t at = 0; at < output.length; at += strlen(output.data + at) + 1)
        if (output.data[at])
            strings_add(list, output.data + at);
        else if (list < lists + 2)
            list++;
    text_clear(&output);
    for (size_t i = 0; i < lists[1].count; i++)
        if (starts_with(lists[1].items[i], "lfs "))
            strings_add(&candidate->left_out, lists[1].items[i]);
        else
            text_add(&output, lists[1].items[i] + 1);
    const char *said = output.length    ? secrets_mask(trim(output.data))
                       : lists[1].count ? ""
                                        : unspoken.text;
    if (result || !lists[2].count)
        result = FAIL(problem, "cannot source %s: %s", path, *said ? said : "it exits or fails");
    else if (*said)
        print_wrapped(stderr, "bench: %s: %s", candidate->name, said);
    for (size_t i = 0; i < candidate->left_out.count; i++)
        print_wrapped(stderr, "bench: %s: left out: %s", candidate->name,
                      candidate->left_out.items[i]);
    take_changes(&lists[0], &lists[2], candidate);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        strings_free(&lists[i]);
    text_free(&output);
    return result;
}

static void check_components(struct candidate *candidate)
{
    const char *values[PARAM_COUNT];
    struct spec spec;
    struct strings variables = {0};
    values_of(candidate, values);
    if (case_to_spec(values, &spec, &candidate->skip) == 0)
        stack_case_variables(&spec, &variables, &candidate->skip);
    strings_free(&variables);
}

/* The script names a hidden secret by the variable that holds it. */
static void lend_secrets(struct candidate *candidate, enum param_id id, const char *prefix)
{
    struct strings entries = {0};
    mapping_entries(candidate->variant.given[id] ? candidate->variant.given[id] : "", &entries);
    for (size_t i = 0; prefix && i < entries.count; i++) {
        const char *entry = entries.items[i], *plain = secret_reveal(entry, &candidate->skip);
        if (!plain || plain == entry)
            continue;
        const char *holder = secret_variable(intern_format("%s%s", prefix, entry));
        variable_put(&candidate->environment, intern_format("%s%s", holder, strchr(plain, '=')));
        strings_add(&candidate->set, holder);
    }
    strings_free(&entries);
}

/* Several scripts may write one file in the working folder, so the next would replace it. */
static int keep_hints(struct candidate *candidate, const char *folder, struct problem *problem)
{
    const char *path = intern_format("%s/romio-hints.txt", folder);
    struct text hints = {(char *)candidate->hints, strlen(candidate->hints), 0};
    variable_put(&candidate->environment, intern_format("ROMIO_HINTS=%s", path));
    return make_folders(folder, problem) || replace_file(path, &hints, problem) ? -1 : 0;
}

int candidate_apply(struct candidate *candidate, const struct node *manifest, const char *folder,
                    struct problem *problem)
{
    if (candidate->is_script)
        return candidate->hints ? keep_hints(candidate, folder, problem) : 0;
    const char *script = candidate_script(candidate, manifest);
    const char *path = intern_format("%s/settings.sh", folder);
    check_components(candidate);
    lend_secrets(candidate, PARAM_ENV, "");
    lend_secrets(candidate, PARAM_MCA, mpi_flavour->mca_prefix);
    return make_folders(folder, problem) ||
                   replace_file(path, &(struct text){(char *)script, strlen(script), 0}, problem) ||
                   source(path, folder, candidate, problem)
               ? -1
               : 0;
}

static bool take_component(struct candidate *candidate, const char *framework, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(components); i++)
        if (equal(framework, params[components[i]].name) && !strpbrk(value, "^,"))
            return param_canonical(components[i], mpi_flavour->plain_name(value),
                                   &candidate->variant.given[components[i]],
                                   &(struct problem){0}) == 0;
    return false;
}

/* Each line of ROMIO's file is a key and a value. */
static bool take_hints(struct candidate *candidate, const char *path)
{
    const char *io = candidate->variant.given[PARAM_IO];
    struct text file = {0};
    struct strings lines = {0};
    bool read = equal(io ? io : usual_io(), "romio") &&
                read_file(path, MIB, &file, &(struct problem){0}) == 0;
    candidate->hints = read ? intern(text_string(&file)) : NULL;
    strings_split(&lines, text_string(&file), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char key[256], value[256];
        if (sscanf(lines.items[i], "%255s %255s", key, value) == 2 && *key != '#')
            candidate->variant = variant_with_entry(candidate->variant, PARAM_HINTS, key, value);
    }
    strings_free(&lines);
    text_free(&file);
    return read;
}

/* As parameters, so that the results and the safety of advice know the script for what it is. */
static int describe_script(struct candidate *candidate, struct problem *problem)
{
    const char *prefix = mpi_flavour->mca_prefix, *hints = NULL;
    for (size_t i = 0; i < candidate->set.count; i++) {
        const char *name = candidate->set.items[i];
        const char *value = variable_value(&candidate->environment, name);
        bool mca = prefix && starts_with(name, prefix);
        if (strchr(value, '\r'))
            return FAIL(problem,
                        "%s has Windows line endings, which become part of %s: convert it "
                        "with dos2unix",
                        candidate->name, name);
        name += mca ? strlen(prefix) : 0;
        value = strchr(secret_hide(intern_format("%s=%s", name, value)), '=') + 1;
        if (equal(name, "ROMIO_HINTS"))
            hints = value;
        else if (!mca || !take_component(candidate, name, value))
            candidate->variant =
                variant_with_entry(candidate->variant, mca ? PARAM_MCA : PARAM_ENV, name, value);
    }
    if (hints && !take_hints(candidate, hints))
        candidate->variant =
            variant_with_entry(candidate->variant, PARAM_ENV, "ROMIO_HINTS", hints);
    return 0;
}

int candidate_of_script(const char *path, struct candidate *candidate, struct problem *problem)
{
    struct text contents = {0};
    candidate_of_own(candidate);
    candidate->name = intern(path);
    candidate->is_script = true;
    int result = read_file(path, MIB, &contents, problem);
    text_free(&contents);
    /* A bare name would be looked for on PATH. */
    if (result ||
        source(strchr(path, '/') ? path : intern_format("./%s", path), ".", candidate, problem) ||
        describe_script(candidate, problem))
        return -1;
    if (!candidate->set.count && !candidate->unset.count && candidate->left_out.count)
        return FAIL(problem, "%s has only lfs commands, which cannot be tried: " STRIPING_OBSTACLE,
                    path);
    if (!candidate->set.count && !candidate->unset.count)
        print_wrapped(stderr,
                      "bench: warning: %s changes no variable, so the program is compared with "
                      "itself. Was it sourced in this shell already?",
                      path);
    check_components(candidate);
    return 0;
}

void candidate_free(struct candidate *candidate)
{
    strings_free(&candidate->environment);
    strings_free(&candidate->set);
    strings_free(&candidate->unset);
    strings_free(&candidate->left_out);
    free(candidate->changed.items);
}
