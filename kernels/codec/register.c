/* Decides whose code this process's HDF5 runs for a filter id. */
#include "kernels/codec/filter.h"

#include <hdf5.h>
#include <stdlib.h>

/* The filter for which the latest filter_install chose an external plugin, or 0. */
static unsigned external_id;

static bool is_ours(const struct codec *codec)
{
    return codec && codec->library && codec->library->pipeline;
}

/* Replaces a plugin that was loaded for the id. */
static int register_ours(const struct codec *codec, struct problem *problem)
{
    H5Z_class2_t class = pipeline_class(codec);
    if (H5Zregister(&class) < 0)
        return FAIL(problem, "H5Zregister refused the %s filter", codec->name);
    return 0;
}

/* Registering first makes sure that there is something to remove. */
static int unregister_ours(const struct codec *codec, struct problem *problem)
{
    if (register_ours(codec, problem))
        return -1;
    if (H5Zunregister((H5Z_filter_t)codec->id) < 0)
        return FAIL(problem, "H5Zunregister cannot remove the %s filter", codec->name);
    return 0;
}

static int report_missing(const struct filter *filter, struct problem *problem)
{
    if (!(filter->codec->flags & CODEC_EXTERNAL))
        return FAIL_AS(problem, STATUS_SKIPPED, "this HDF5 has no %s filter", filter->codec->name);
    const char *path = getenv("HDF5_PLUGIN_PATH");
    if (!path)
        return FAIL_AS(problem, STATUS_SKIPPED,
                       "HDF5 can load no plugin for filter %u, and HDF5_PLUGIN_PATH is not set",
                       filter->plugin_id);
    return FAIL_AS(problem, STATUS_SKIPPED,
                   "HDF5 can load no plugin for filter %u from HDF5_PLUGIN_PATH=%s",
                   filter->plugin_id, path);
}

/* H5Zfilter_avail is what loads a plugin. */
static int check_encoder(const struct filter *filter, unsigned id, struct problem *problem)
{
    unsigned abilities = 0;
    if (H5Zfilter_avail((H5Z_filter_t)id) <= 0 ||
        H5Zget_filter_info((H5Z_filter_t)id, &abilities) < 0)
        return report_missing(filter, problem);
    if (!(abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED))
        return FAIL_AS(problem, STATUS_SKIPPED, "this HDF5's filter %u can only decode", id);
    return 0;
}

static int install(const struct filter *filter, struct problem *problem)
{
    const struct codec *codec = filter->codec;
    if (is_ours(codec))
        return register_ours(codec, problem);
    if (!(codec->flags & CODEC_EXTERNAL))
        return check_encoder(filter, codec->id, problem);
    const struct codec *rival = codec_with_id(filter->plugin_id);
    if (is_ours(rival) && unregister_ours(rival, problem))
        return -1;
    return check_encoder(filter, filter->plugin_id, problem);
}

int filter_install(const struct filter *filter, struct problem *problem)
{
    int result = 0;
    H5E_BEGIN_TRY
    {
        if (filter->codec)
            result = install(filter, problem);
    }
    H5E_END_TRY;
    external_id = result == 0 ? filter->plugin_id : 0;
    return result;
}

int filter_install_others(struct problem *problem)
{
    for (const struct codec *const *codec = codecs; *codec; codec++)
        if (is_ours(*codec) && (*codec)->id != external_id && register_ours(*codec, problem))
            return -1;
    return 0;
}

int filter_install_all(struct problem *problem)
{
    external_id = 0;
    return filter_install_others(problem);
}
