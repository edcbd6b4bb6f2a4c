#include "kernels/model/buffer.h"

#include "kernels/base/checked.h"
#include "kernels/base/units.h"

#include <stdlib.h>
#include <string.h>

int buffer_allocate(int64_t bytes, char **buffer, struct problem *problem)
{
    void *memory;
    if (posix_memalign(&memory, bytes < 64 * KIB ? 64 : 4096, (size_t)size_max(bytes, 1)) != 0)
        return FAIL(problem, "cannot allocate %s", format_bytes((double)bytes).text);
    *buffer = memory;
    return 0;
}

void buffer_poison(void *buffer, int64_t bytes)
{
    memset(buffer, 0xA5, (size_t)bytes);
}

int workspace_reserve(struct workspace *workspace, int64_t bytes, struct problem *problem)
{
    if (workspace->data && bytes <= workspace->bytes)
        return 0;
    workspace_free(workspace);
    if (buffer_allocate(bytes, &workspace->data, problem))
        return -1;
    workspace->bytes = bytes;
    return 0;
}

void workspace_free(struct workspace *workspace)
{
    free(workspace->data);
    *workspace = (struct workspace){0};
}
