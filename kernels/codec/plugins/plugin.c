/* One codec, named by PLUGIN_CODEC, as a plugin for any program's HDF5, serial or parallel. */
#include "kernels/codec/codec.h"

#include <H5PLextern.h>

#define EXPORTED __attribute__((visibility("default")))

extern const struct codec PLUGIN_CODEC;

EXPORTED H5PL_type_t H5PLget_plugin_type(void)
{
    return H5PL_TYPE_FILTER;
}

EXPORTED const void *H5PLget_plugin_info(void)
{
    static H5Z_class2_t class;
    class = pipeline_class(&PLUGIN_CODEC);
    class.name = PLUGIN_NAME; /* files record it, which shows whose code wrote them */
    return &class;
}
