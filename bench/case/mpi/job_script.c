#include "bench/case/mpi/job_script.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/param_set.h"
#include "bench/case/system/lustre_layout.h"
#include "bench/case/system/secrets.h"
#include "bench/case/table/table.h"
#include "kernels/api/api.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ROMIO reads one file only: that of ROMIO_HINTS, or else this one. So ours has to include the
 * site's hints. Of two lines for one hint the first counts. */
#define SITE_HINTS_FILE "/etc/romio-hints"
/* The shell reads the old file before it empties the new, which may be the same. */
#define SITE_HINTS_WORD "\"$(cat \"${ROMIO_HINTS:-" SITE_HINTS_FILE "}\" 2>/dev/null)\""

/* The ways in which a hint can reach its library. */
enum hint_route { BY_ROMIO_FILE, BY_PNETCDF_VARIABLE, BY_MCA, BY_PROGRAM };

struct script {
    const char *const *values;
    const struct node *manifest;
    const char *version; /* of the run's MPI */
    const struct mpi_flavour *flavour;
    struct strings *lines;
};

static bool runs_on(const char *const *values, const char *io_used, const char *io)
{
    return equal(is_changed(values, PARAM_IO) || !io_used ? values[PARAM_IO] : io_used, io);
}

static const char *mca_for_hint(const char *hint)
{
    if (starts_with(hint, "cb_nodes="))
        return open_mpi.aggregators_mca;
    return starts_with(hint, "cb_buffer_size=") ? open_mpi.buffer_mca : NULL;
}

/* `hint` is key=value. Neither ROMIO's file nor PnetCDF's variable can quote a value. */
static enum hint_route route_of(const char *hint, const char *const *values, const char *io_used)
{
    if (strpbrk(hint, " \t\n;"))
        return BY_PROGRAM;
    if (starts_with_any(hint, pnetcdf_hints))
        return BY_PNETCDF_VARIABLE;
    if (runs_on(values, io_used, "romio"))
        return BY_ROMIO_FILE;
    return runs_on(values, io_used, "ompio") && mca_for_hint(hint) ? BY_MCA : BY_PROGRAM;
}

static void hints_by(enum hint_route route, const char *const *values, const char *io_used,
                     struct strings *hints)
{
    struct strings all = {0};
    mapping_entries(values[PARAM_HINTS], &all);
    for (size_t i = 0; i < all.count; i++)
        if (strchr(all.items[i], '=') && route_of(all.items[i], values, io_used) == route)
            strings_add(hints, all.items[i]);
    strings_free(&all);
}

/* The name is `prefix` and `name` up to any =. A folder may have been edited, so it is quoted too.
 */
static void add_export(struct strings *lines, const char *prefix, const char *name,
                       const char *value)
{
    const char *whole = intern_format("%s%.*s", prefix, (int)strcspn(name, "="), name);
    const char *word =
        is_secret_mask(value)
            ? intern_format("\"${%s:?}\"", secret_variable(intern_format("%s=%s", whole, value)))
            : shell_word(value);
    strings_add_once(lines, intern_format("export %s=%s", shell_word(whole), word));
}

static void export_mapping(const struct script *script, const char *prefix, enum param_id id)
{
    struct strings entries = {0};
    mapping_entries(script->values[id], &entries);
    for (size_t i = 0; prefix && i < entries.count; i++)
        if (strchr(entries.items[i], '='))
            add_export(script->lines, prefix, entries.items[i], strchr(entries.items[i], '=') + 1);
    strings_free(&entries);
}

static const struct node *variables_of(const struct node *manifest, const char *section)
{
    const struct node *variables = node_find(node_find(manifest, "environment"), section);
    return variables && variables->kind == NODE_MAP ? variables : NULL;
}

/* A component may have run only thanks to variables of its own, as ucx without InfiniBand does.
 * MPI-IO needs none, and those that it inherited were not checked as advice. */
static void export_variables_of(const struct script *script, const char *framework,
                                const char *component)
{
    enum { INHERITED, ADDED };
    static const char *const sections[] = {[INHERITED] = "inherited", [ADDED] = "added"};
    const char *nodes = node_text(node_find(script->manifest, "allocation"), "max_nodes");
    const char *prefix =
        intern_format("%s%s_%s_", script->flavour->mca_prefix, framework, component);
    for (int section = equal(framework, "io") ? ADDED : INHERITED; section <= ADDED; section++) {
        const struct node *variables = variables_of(script->manifest, sections[section]);
        for (size_t i = 0; variables && i < variables->count; i++) {
            const struct node *variable = variables->children[i];
            if (variable->kind != NODE_SCALAR || !starts_with(variable->key, prefix))
                continue;
            if (section == ADDED && equal(variable->key, script->flavour->loopback_variable)) {
                if (nodes && !equal(nodes, "1"))
                    continue;
                strings_add(script->lines, "# The next line is only for a job on one node.");
            }
            add_export(script->lines, "", variable->key, variable->text);
        }
    }
}

static void export_component(const struct script *script, enum param_id id, const char *chosen)
{
    const char *framework = params[id].name;
    struct strings names = {0}, real = {0};
    strings_split(&names, chosen, '+');
    if (id == PARAM_BTL)
        strings_add_once(&names, "self");
    for (size_t i = 0; i < names.count; i++)
        strings_add(&real, script->flavour->real_name(names.items[i], script->version));
    char *list = strings_join(&real, ",");
    add_export(script->lines, script->flavour->mca_prefix, framework, list);
    for (size_t i = 0; i < real.count; i++)
        export_variables_of(script, framework, real.items[i]);
    free(list);
    strings_free(&names);
    strings_free(&real);
}

static void export_components(const struct script *script, const char *io_used)
{
    static const enum param_id ids[] = {PARAM_IO, PARAM_PML, PARAM_FCOLL, PARAM_BTL};
    const char *const *values = script->values;
    /* These mean something to one MPI-IO only, and another environment may select the other. */
    bool needs_io = *values[PARAM_HINTS] || is_changed(values, PARAM_FCOLL) ||
                    strstr(values[PARAM_MCA], "io_ompio_");
    if (needs_io && !is_changed(values, PARAM_IO) &&
        (runs_on(values, io_used, "romio") || runs_on(values, io_used, "ompio")))
        export_component(script, PARAM_IO, io_used);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (is_changed(values, ids[i]))
            export_component(script, ids[i], values[ids[i]]);
}

/* Cray's MPICH has a variable of its own, in which a colon parts the hints. */
static void add_cray_hints(const struct script *script, const struct strings *hints)
{
    struct text line = {0};
    text_add(&line, "export MPICH_MPIIO_HINTS=\"${MPICH_MPIIO_HINTS:+$MPICH_MPIIO_HINTS,}\"");
    struct text list = {0};
    text_add(&list, "*");
    for (size_t i = 0; i < hints->count; i++) {
        const char *value = strchr(hints->items[i], '=') + 1;
        const char *fence = strpbrk(value, ":,") ? "#" : "";
        text_printf(&list, ":%.*s%s%s%s", (int)(value - hints->items[i]), hints->items[i], fence,
                    value, fence);
    }
    text_add_shell_word(&line, intern_text(&list));
    strings_add(script->lines, intern_text(&line));
}

static void add_romio_hints(const struct script *script, const char *io_used, const char *file)
{
    struct strings hints = {0};
    struct text line = {0};
    hints_by(BY_ROMIO_FILE, script->values, io_used, &hints);
    if (hints.count && mpi_is_cray(script->version)) {
        add_cray_hints(script, &hints);
        strings_free(&hints);
    }
    text_add(&line, "printf '%s\\n'");
    for (size_t i = 0; i < hints.count; i++) {
        *strchr(hints.items[i], '=') = ' ';
        text_add(&line, " ");
        text_add_shell_word(&line, hints.items[i]);
    }
    if (hints.count && file) {
        add_export(script->lines, "", "ROMIO_HINTS", file);
    } else if (hints.count) {
        /* A name that replaces neither a file of the user's nor the other hints of another job. */
        const char *name = intern_format("bench-romio-hints-%08x.txt",
                                         (unsigned)hash_bytes(line.data, line.length));
        strings_printf(script->lines, "%s " SITE_HINTS_WORD " >%s", line.data, name);
        strings_printf(script->lines, "export ROMIO_HINTS=\"$PWD/%s\"", name);
    }
    text_free(&line);
    strings_free(&hints);
}

/* From 1.15 on, PnetCDF bypasses MPI-IO and stripes files in its own way. Its own driver may be
 * the faster one, so only advice that names nc_driver, and so has measured it, switches that off.
 */
static void add_pnetcdf_defaults(const struct script *script, struct strings *hints)
{
    const char *const *values = script->values;
    const char *version = node_text(node_find(script->manifest, "versions"), "pnetcdf");
    if (!version || strverscmp(version, "1.15") < 0 ||
        (*values[PARAM_API] && !equal(values[PARAM_API], "pnetcdf")))
        return;
    struct spec spec = {.io = is_changed(values, PARAM_IO) ? IO_OMPIO : IO_DEFAULT,
                        .fcoll = is_changed(values, PARAM_FCOLL) ? values[PARAM_FCOLL] : NULL,
                        .hints = values[PARAM_HINTS],
                        .mca = values[PARAM_MCA],
                        .env = values[PARAM_ENV]};
    bool stripes = sets_striping(values);
    if (spec_steers_mpiio(&spec) && !mapping_find(values[PARAM_HINTS], "nc_driver"))
        strings_add(script->lines,
                    "# PnetCDF's own driver ignores MPI-IO's settings. Before you switch it off, "
                    "compare: --set hints.nc_driver=gio,mpiio");
    if (stripes && !mapping_find(values[PARAM_HINTS], "file_striping"))
        strings_add(hints, "file_striping=inherit");
}

static void add_other_hints(const struct script *script, const char *io_used)
{
    struct strings hints = {0};
    hints_by(BY_MCA, script->values, io_used, &hints);
    for (size_t i = 0; i < hints.count; i++)
        add_export(script->lines, open_mpi.mca_prefix, mca_for_hint(hints.items[i]),
                   strchr(hints.items[i], '=') + 1);
    strings_free(&hints);

    hints_by(BY_PNETCDF_VARIABLE, script->values, io_used, &hints);
    add_pnetcdf_defaults(script, &hints);
    if (hints.count)
        add_export(script->lines, "", "PNETCDF_HINTS", join_all(&hints, ";"));

    hints_by(BY_PROGRAM, script->values, io_used, &hints);
    for (size_t i = 0; i < hints.count; i++)
        strings_printf(script->lines, "# In the program, with MPI_Info_set: %.*s",
                       (int)strcspn(hints.items[i], "\n"), hints.items[i]);
    strings_free(&hints);
}

void job_script_complete_striping(const char **values, const char *layout_used,
                                  const char *count_used, const char *size_used)
{
    /* The first releases read back only the count and the size. */
    if (!layout_used && count_used && size_used)
        layout_used =
            intern_format("-c %s -S %s", equal(count_used, "all") ? "-1" : count_used, size_used);
    if (layout_used && sets_striping(values))
        values[PARAM_SETSTRIPE] = layout_used;
}

static void add_striping(const struct script *script)
{
    const char *const *values = script->values;
    const char *count = is_changed(values, PARAM_STRIPE_COUNT) ? values[PARAM_STRIPE_COUNT] : "0";
    const char *size = is_changed(values, PARAM_STRIPE_SIZE) ? values[PARAM_STRIPE_SIZE] : "0";
    const char *asked =
        is_changed(values, PARAM_SETSTRIPE)
            ? values[PARAM_SETSTRIPE]
            : intern_format("-c %s -S %s", equal(count, "all") ? "-1" : count, size);
    struct lustre_layout layout;
    struct text arguments = {0};
    if (!sets_striping(values) || layout_parse(asked, &layout, &(struct problem){0}))
        return;
    /* Sites refuse "all OSTs", and warn against very many. It is left only in a component that no
     * file reached. */
    for (struct layout_part *part = layout.parts; part < layout.parts + layout.part_count; part++) {
        part->overstriped &= part->count > 0;
        part->count = part->count < 0 ? MOST_ADVISED_OSTS : part->count;
    }
    layout_format(&layout, &arguments);
    strings_printf(script->lines, "lfs setstripe %s \"${OUTPUT_FOLDER:?}\"", arguments.data);
    text_free(&arguments);
}

static struct script script_for(const struct node *manifest, struct strings *lines)
{
    const char *version = node_text(node_find(manifest, "versions"), "mpi");
    version = version ? version : "";
    return (struct script){NULL, manifest, version, mpi_flavour_of(version), lines};
}

void job_script_lines(const char *const *values, const char *io_used, const struct node *manifest,
                      const char *hints_file, struct strings *lines)
{
    struct script script = script_for(manifest, lines);
    script.values = values;
    io_used = script.flavour->only_io ? script.flavour->only_io : io_used;
    if (script.flavour->mca_prefix)
        export_components(&script, io_used);
    export_mapping(&script, script.flavour->mca_prefix, PARAM_MCA);
    export_mapping(&script, "", PARAM_ENV);
    add_romio_hints(&script, io_used, hints_file);
    add_other_hints(&script, io_used);
    add_striping(&script);
    if (is_changed(values, PARAM_BIND))
        strings_printf(lines, "# Have the launcher bind each rank to a %.*s.",
                       (int)strcspn(values[PARAM_BIND], "\n"), values[PARAM_BIND]);
}

static bool belongs_to_component(const struct mpi_flavour *flavour, const char *name)
{
    if (!flavour->mca_prefix || !starts_with(name, flavour->mca_prefix))
        return false;
    /* The run ruled one out only to spare the folder of a source. A program may need it. */
    if (equal(name + strlen(flavour->mca_prefix), "sharedfp"))
        return true;
    for (const struct framework *framework = flavour->frameworks; framework->name; framework++)
        if (starts_with(name + strlen(flavour->mca_prefix), framework->name))
            return true;
    return false;
}

void job_script_machine_lines(const struct node *manifest, struct strings *lines)
{
    const struct mpi_flavour *flavour = script_for(manifest, lines).flavour;
    const struct node *added = variables_of(manifest, "added");
    for (size_t i = 0; added && i < added->count; i++)
        if (added->children[i]->kind == NODE_SCALAR &&
            !belongs_to_component(flavour, added->children[i]->key))
            add_export(lines, "", added->children[i]->key, added->children[i]->text);
}

void job_script_hints_file(const char *const *values, const char *io_used, struct text *contents)
{
    struct strings hints = {0};
    hints_by(BY_ROMIO_FILE, values, io_used, &hints);
    for (size_t i = 0; i < hints.count; i++) {
        *strchr(hints.items[i], '=') = ' ';
        text_printf(contents, "%s\n", hints.items[i]);
    }
    const char *site = mapping_find(values[PARAM_ENV], "ROMIO_HINTS");
    site = site ? site : getenv("ROMIO_HINTS");
    /* Most sites have no such file. */
    if (hints.count)
        read_file(site && access(site, R_OK) == 0 ? site : SITE_HINTS_FILE, MIB, contents,
                  &(struct problem){0});
    strings_free(&hints);
}

/* A program's own hints win over those from outside, so those can only be added to. */
static bool can_change_hints(const char *const *before, const char *const *after,
                             const char *io_used)
{
    struct strings old = {0}, new = {0};
    mapping_entries(before[PARAM_HINTS], &old);
    mapping_entries(after[PARAM_HINTS], &new);
    bool can = true;
    for (size_t i = 0; i < old.count; i++)
        can &= strings_contain(&new, old.items[i]);
    for (size_t i = 0; i < new.count; i++)
        can &= strings_contain(&old, new.items[i]) ||
               route_of(new.items[i], after, io_used) != BY_PROGRAM;
    strings_free(&old);
    strings_free(&new);
    return can;
}

bool job_script_can_change(const char *const *before, const char *const *after, const char *io_used)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        bool outside = (params[id].flags & (PARAM_LAUNCH | PARAM_STRIPING)) || id == PARAM_HINTS ||
                       id == PARAM_TARGET || id == PARAM_LABEL;
        /* POSIX has no `access` but aggregate, and a workload's arrays may differ. */
        bool had = *before[id] || id == PARAM_ACCESS ||
                   (*before[PARAM_WORKLOAD] && params[id].flags & PARAM_ARRAY);
        if (!outside && had && *after[id] && !equal(before[id], after[id]))
            return false;
    }
    return can_change_hints(before, after, io_used);
}
