#include "bench/mpi/selection.h"

#include "bench/mpi/stack.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each format ends in %n, which is reached only if all before it matched. */
static const char *scan_name(const char *message, const char *format)
{
    char name[64];
    int end = 0;
    return sscanf(message, format, name, &end) == 1 && end ? intern(stack_plain_name(name)) : NULL;
}

bool selection_read(struct components_seen *seen, const char *line)
{
    static const char *const chatter[] = {"mca: base: ", "select: ", "check:select", "selected ",
                                          "io:",         "fcoll:",   "btl:",         "mca: bml: "};
    const char *message = strstr(line, "] "), *name; /* after "[host:pid]" */
    if (!message)
        return false;
    /* Open MPI 5 may tear such a line, and put another rank's backtrace into the gap. */
    if (strstr(message, " frame "))
        return false;
    message += 2;
    seen->in_file |= starts_with(message, "io:");
    if ((name = scan_name(message, "io:base:file_select: Selected io module %63s%n")))
        seen->io = name;
    else if ((name = scan_name(message, "select: component %63s selected%n")))
        *(seen->in_file ? &seen->fcoll : &seen->pml) = name;
    else if ((name = scan_name(message, "mca: bml: Using %63s btl for send%n")))
        strings_add_once(&seen->transports, name);
    for (size_t i = 0; !name && i < COUNT_OF(chatter); i++)
        if (starts_with(message, chatter[i]))
            return true;
    return false;
}

const char *selection_transports(struct components_seen *seen)
{
    struct text names = {0};
    strings_sort(&seen->transports);
    for (size_t i = 0; i < seen->transports.count; i++) {
        if (equal(seen->transports.items[i], "self") && seen->transports.count > 1)
            continue;
        text_separate(&names, "+");
        text_add(&names, seen->transports.items[i]);
    }
    const char *joined = names.length ? intern(names.data) : NULL;
    text_free(&names);
    return joined;
}
