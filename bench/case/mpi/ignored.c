#include "bench/case/mpi/ignored.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/params.h"
#include "kernels/api/api.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/kernel.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Who reads a hint, and when. Those of ompio depend on its version, so the flavour lists them. */
enum {
    ROMIO = 1,
    PNETCDF = 2,
    COLLECTIVE = 4, /* only in collective calls */
    WRITING = 8,
    READING = 16,
    LUSTRE = 32, /* only in MPI-IO's driver for Lustre */
};

static const char *const any_text[] = {NULL}, *const number[] = {NULL};
static const char *const switches[] = {"enable",  "disable",   "automatic", "ENABLE",
                                       "DISABLE", "AUTOMATIC", NULL};
static const char *const swaps[] = {"enable", "disable", "auto", "ENABLE", "DISABLE", "AUTO", NULL};
static const char *const truths[] = {"true", "false", "TRUE", "FALSE", NULL};

static const struct hint {
    const char *name;
    const char *const *values;
    unsigned flags;
} hints[] = {
    {"cb_nodes", number, ROMIO | COLLECTIVE},
    {"cb_buffer_size", number, ROMIO | COLLECTIVE},
    {"cb_config_list", any_text, ROMIO | COLLECTIVE},
    {"collective_buffering", truths, COLLECTIVE},
    {"ind_rd_buffer_size", number, ROMIO | READING},
    {"ind_wr_buffer_size", number, ROMIO | WRITING},
    {"romio_cb_read", switches, ROMIO | COLLECTIVE | READING},
    {"romio_cb_write", switches, ROMIO | COLLECTIVE | WRITING},
    {"romio_ds_read", switches, ROMIO | READING},
    {"romio_ds_write", switches, ROMIO | WRITING},
    {"romio_cb_alltoall", switches, ROMIO | COLLECTIVE},
    {"romio_cb_pfr", switches, ROMIO | COLLECTIVE},
    {"romio_cb_fr_type", number, ROMIO | COLLECTIVE},
    {"romio_cb_fr_alignment", number, ROMIO | COLLECTIVE},
    {"romio_cb_ds_threshold", number, ROMIO | COLLECTIVE},
    {"romio_min_fdomain_size", number, ROMIO | COLLECTIVE},
    {"romio_no_indep_rw", truths, ROMIO},
    {"romio_synchronized_flush", switches, ROMIO},
    {"striping_unit", number, ROMIO | PNETCDF}, /* both also align to it, on any file system */
    {"striping_factor", number, ROMIO | LUSTRE},
    {"stripe_size", number, LUSTRE},
    {"stripe_width", number, LUSTRE},
    {"romio_lustre_co_ratio", number, ROMIO | LUSTRE},
    {"romio_lustre_coll_threshold", number, ROMIO | LUSTRE},
    {"romio_lustre_ds_in_coll", switches, ROMIO | LUSTRE},
    {"romio_lustre_start_iodevice", number, ROMIO | LUSTRE},
    {"start_iodevice", number, ROMIO | LUSTRE},
    {"direct_read", truths, ROMIO | READING},
    {"direct_write", truths, ROMIO | WRITING},
    {"nc_header_align_size", number, PNETCDF},
    {"nc_var_align_size", number, PNETCDF},
    {"nc_record_align_size", number, PNETCDF},
    {"nc_header_read_chunk_size", number, PNETCDF},
    {"nc_ibuf_size", number, PNETCDF},
    {"nc_in_place_swap", swaps, PNETCDF},
    {"nc_num_aggrs_per_node", number, PNETCDF},
    {"nc_num_subfiles", number, PNETCDF},
    {"nc_driver", any_text, PNETCDF},
    {"cb_read", switches, PNETCDF},
    {"cb_write", switches, PNETCDF},
    {"ds_read", switches, PNETCDF},
    {"ds_write", switches, PNETCDF},
    {"pnetcdf_subfiling", any_text, PNETCDF},
    {"file_striping", any_text, PNETCDF},
};

/* Families of hints that only some builds have. They are not judged. */
static const char *const unjudged_hints[] = {"nc_burst_buf",
                                             "nc_hash_size_",
                                             "nc_data_move_",
                                             "romio_daos_",
                                             "romio_lustre_cb_",
                                             "romio_onesided_",
                                             "panfs_",
                                             "cray_",
                                             "IBM_",
                                             "useSIOXLib",
                                             "gpfs",
                                             "overstriping_",
                                             NULL};

/* What the check knows about the case. */
struct usage {
    const struct spec *spec;
    const struct components_used *used;
    bool on_lustre;
    struct strings *clauses;
};

static bool is_among(const char *word, const char *const *words)
{
    while (words && *words && !equal(*words, word))
        words++;
    return words && *words;
}

static bool is_known(const char *component)
{
    return component && !equal(component, UNVERIFIED);
}

static void add_with_guess(const struct usage *usage, const char *clause, const char *word,
                           const char *const *names)
{
    const char *guess = closest_name(word, names);
    strings_printf(usage->clauses, "%s%s%s%s", clause, guess ? " (did you mean " : "",
                   guess ? guess : "", guess ? "?)" : "");
}

/* Hints come and go with a library's version and its build options. Every build has the `usual`. */
static bool build_lacks(const struct hint *hint, const char *usual)
{
    return !stack_names_hint(hint->name) && stack_names_hint(usual);
}

static bool is_pnetcdf(const struct spec *spec)
{
    return spec->api && equal(spec->api->name, "pnetcdf");
}

/* Completes "X has no effect ...", or is NULL. */
static const char *why_hint_is_unread(const struct usage *usage, const struct hint *hint)
{
    const struct spec *spec = usage->spec;
    const char *io = usage->used->io;
    if (hint->flags == PNETCDF && !is_pnetcdf(spec))
        return "outside PnetCDF";
    if (hint->flags == PNETCDF)
        return build_lacks(hint, "nc_var_align_size") ? "under this PnetCDF" : NULL;
    if (!is_known(io) || ((hint->flags & PNETCDF) && is_pnetcdf(spec)))
        return NULL;
    bool romio = equal(io, "romio");
    if (romio ? !(hint->flags & ROMIO) : !is_among(hint->name, mpi_flavour->ompio_hints))
        return romio ? "under ROMIO" : "under this ompio";
    if (((hint->flags & LUSTRE) || (!romio && (hint->flags & PNETCDF))) &&
        !(usage->on_lustre && stack_has_lustre_driver(io, usage->spec->env)))
        return usage->on_lustre ? "without a Lustre driver" : "on this file system";
    if (romio && build_lacks(hint, "romio_ds_write"))
        return "under this ROMIO";
    if ((hint->flags & COLLECTIVE) && !uses_collective_buffering(spec, io))
        return "on this case's calls, which are not buffered collectively";
    if (equal(hint->name, "cb_nodes") && usage->used->fcoll &&
        equal(usage->used->fcoll, "individual"))
        return "under fcoll individual";
    if ((hint->flags & WRITING) && kernel_has(spec, KERNEL_READS) &&
        !kernel_has(spec, KERNEL_WRITES))
        return "on reads";
    if ((hint->flags & READING) && kernel_has(spec, KERNEL_WRITES) &&
        !kernel_has(spec, KERNEL_READS))
        return "on writes";
    return NULL;
}

static void check_hint(const struct usage *usage, const char *key, const char *value)
{
    const char *names[COUNT_OF(hints) + 1] = {0};
    const struct hint *hint = NULL;
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        names[i] = hints[i].name;
        hint = equal(key, names[i]) ? &hints[i] : hint;
    }
    if (!hint) {
        if (!starts_with_any(key, unjudged_hints))
            add_with_guess(usage, intern_format("no known library reads the hint %s", key), key,
                           names);
        return;
    }
    const char *why = why_hint_is_unread(usage, hint);
    char *end;
    long long read = strtoll(value, &end, 10);
    if (why)
        strings_printf(usage->clauses, "the hint %s has no effect %s", key, why);
    else if (hint->values == number && *end)
        strings_printf(usage->clauses, "the hint %s takes a plain number, and reads '%s' as %lld",
                       key, value, read);
    else if (*hint->values && !is_among(value, hint->values))
        add_with_guess(usage, intern_format("the hint %s does not take '%s'", key, value), value,
                       hint->values);
}

/* The installed component of the framework that the variable belongs to, or NULL. The longest name
 * wins, since one may start with another. */
static const char *component_of(const char *variable, const char *framework)
{
    const struct strings *components = stack_components();
    const char *found = NULL;
    for (size_t i = 0; i < components->count; i++) {
        const char *name = components->items[i];
        if (starts_with(name, framework) && starts_with(variable, name) &&
            name[strlen(framework)] == '_' && variable[strlen(name)] == '_' &&
            (!found || strlen(name) > strlen(found)))
            found = name;
    }
    if (!found || equal(found + strlen(framework), "_base"))
        return NULL;
    return mpi_flavour->plain_name(found + strlen(framework) + 1);
}

/* A variable that takes part in the selection has had its effect if its component lost. */
static bool may_steer_selection(const char *name)
{
    return strstr(name, "_priority") || strstr(name, "_exclusivity") || starts_with(name, "btl_");
}

static bool add_if_component_unused(const struct usage *usage, const char *name)
{
    static const char *const of_ompio[] = {"fcoll", "fs", "fbtl", "sharedfp", NULL};
    const struct components_used *used = usage->used;
    const char *io = starts_with_any(name, of_ompio) ? "ompio" : component_of(name, "io");
    const char *fcoll = component_of(name, "fcoll"), *pml = component_of(name, "pml");
    bool for_aggregators = equal(name, mpi_flavour->aggregators_mca),
         steers = may_steer_selection(name);
    const char *why = NULL, *instead = "";
    if (io && !used->io)
        why = "without MPI-IO";
    else if (io && is_known(used->io) && !equal(io, used->io) &&
             !(steers && starts_with(name, "io_")))
        why = "under io ", instead = used->io;
    else if ((starts_with(name, "fcoll") || for_aggregators ||
              equal(name, mpi_flavour->buffer_mca)) &&
             !uses_collective_buffering(usage->spec, "ompio"))
        why = "on this case's calls, which are not buffered collectively";
    else if (is_known(used->fcoll) &&
             (for_aggregators ? equal(used->fcoll, "individual")
                              : fcoll && !steers && !equal(fcoll, used->fcoll)))
        why = "under fcoll ", instead = used->fcoll;
    else if (is_known(used->pml) &&
             (starts_with(name, "btl_") ? !equal(used->pml, "ob1")
                                        : pml && !steers && !equal(pml, used->pml)))
        why = "under pml ", instead = used->pml;
    if (why)
        strings_printf(usage->clauses, "the MCA variable %s has no effect %s%s", name, why,
                       instead);
    return why;
}

/* Open MPI reads a number up to the first character that is none, and takes K, M and G there. */
static bool is_mca_number(const char *value)
{
    char *end;
    (void)strtoll(value, &end, 0);
    return !*end || (end != value && strchr("kKmMgG", *end));
}

static void check_mca_choice(const struct usage *usage, const char *name, const char *value,
                             const char *choices)
{
    struct strings accepted = {0}, given = {0};
    strings_split(&accepted, choices, ',');
    if (strings_contain(&accepted, "true"))
        strings_split(&accepted, "yes,no,enabled,disabled,t,f,y,n", ',');
    strings_split(&given, value, ',');
    const char *const *names = (const char *const *)accepted.items;
    for (size_t i = 0; i < given.count; i++) {
        const char *closest = closest_name(given.items[i], names);
        if (!closest || strcasecmp(closest, given.items[i]) != 0)
            add_with_guess(
                usage,
                intern_format("the MCA variable %s does not take '%s'", name, given.items[i]),
                given.items[i], names);
    }
    strings_free(&accepted);
    strings_free(&given);
}

static void check_mca(const struct usage *usage, const char *name, const char *value)
{
    const struct strings *names = stack_variable_names();
    const char *accepts = stack_variable_accepts(name);
    if (!accepts) {
        if (names->count && !starts_with_any(name, mpi_flavour->unlisted_mca))
            add_with_guess(usage,
                           intern_format("this %s has no MCA variable %s", mpi_flavour->name, name),
                           name, (const char *const *)names->items);
        return;
    }
    if (add_if_component_unused(usage, name) || equal(accepts, ACCEPTS_TEXT) ||
        is_mca_number(value))
        return;
    if (equal(accepts, ACCEPTS_NUMBER))
        strings_printf(usage->clauses, "the MCA variable %s takes a number, and reads '%s' as %lld",
                       name, value, strtoll(value, NULL, 0));
    else
        check_mca_choice(usage, name, value, accepts);
}

/* Checks the entries whose keys start with `prefix`, without it. */
static void check_each(const struct usage *usage, const char *mapping, const char *prefix,
                       void (*check)(const struct usage *, const char *, const char *))
{
    if (!mapping || !prefix)
        return;
    struct strings entries = {0};
    mapping_entries(mapping, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        char *value = entries.items[i];
        const char *key = strsep(&value, "=");
        if (value && starts_with(key, prefix))
            check(usage, key + strlen(prefix), value);
    }
    strings_free(&entries);
}

/* PnetCDF's variable has the same form as `hints`. */
static void check_pnetcdf_variable(const struct usage *usage)
{
    const char *given = usage->spec->env ? mapping_find(usage->spec->env, "PNETCDF_HINTS") : NULL;
    if (given && !is_pnetcdf(usage->spec))
        strings_add(usage->clauses, "PNETCDF_HINTS has no effect outside PnetCDF");
    else
        check_each(usage, given, "", check_hint);
}

void find_ignored(const struct spec *spec, const struct components_used *used, bool on_lustre,
                  struct strings *clauses)
{
    struct usage usage = {spec, used, on_lustre, clauses};
    check_each(&usage, spec->hints, "", check_hint);
    check_each(&usage, spec->mca, "", check_mca);
    check_each(&usage, spec->env, mpi_flavour->mca_prefix, check_mca);
    check_pnetcdf_variable(&usage);
}
