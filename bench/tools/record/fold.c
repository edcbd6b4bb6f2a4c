#include "bench/tools/record/fold.h"

#include "bench/case/config/workload_file.h"
#include "bench/tools/import/lines.h"
#include "bench/tools/record/raw.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/model/lattice.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VARIABLES = 100000, MOST_ATTRIBUTES = 1000, MOST_RAW_VARIABLES = 1000 };
/* In a file without records, a pause of this length starts another output. */
#define PAUSE_SECONDS 0.25

const char *const noted_api_names[] = {"mpiio", "hdf5", "netcdf", "pnetcdf", "posix"};

struct folding {
    struct splitter *splitter;
    struct trace *trace;
    const struct session *session;
    struct output *output;
    struct map array_places;
    int64_t *per_member; /* scratch */
    double collective_bytes, filled_bytes, queued;
    bool filtered;
    int root; /* the member that has the first array of that decomposition, or -1 */
};

/* A variable on its way into an array. */
struct array_draft {
    const struct noted_variable *variable;
    struct transfer_list moving; /* the transfers that can be mirrored, each with its bytes */
    double bytes, collective_bytes;
    int64_t records, calls; /* the most that one member made, with empty ones */
    enum dtype dtype;
    struct split split;
    struct shape chunk, stride;
};

void departures_add(struct departures *departures, struct departure departure)
{
    for (size_t i = 0; i < departures->count; i++) {
        if (equal(departures->items[i].what, departure.what)) {
            departures->items[i].bytes += departure.bytes;
            return;
        }
    }
    if (departure.bytes > 0)
        *APPEND(departures->items, departures->count) = departure;
}

static void leave_out(struct folding *folding, double bytes, const char *what)
{
    departures_add(&folding->output->departures, (struct departure){what, true, bytes});
}

static void approximate(struct folding *folding, double bytes, const char *what)
{
    departures_add(&folding->output->departures, (struct departure){what, false, bytes});
}

/* An element of another kind becomes as few integers as fill it. */
static enum dtype dtype_for(int64_t element)
{
    int64_t bytes = size_max(element_bytes(element), 1);
    if (element_class(element) == CLASS_REAL && (bytes == 4 || bytes == 8))
        return bytes == 4 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
    if (element_class(element) == CLASS_COMPLEX && (bytes == 8 || bytes == 16))
        return bytes == 8 ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
    return bytes % 2 ? DTYPE_INT8 : bytes % 4 ? DTYPE_INT16 : bytes % 8 ? DTYPE_INT32 : DTYPE_INT64;
}

static bool is_plain_number(int64_t element)
{
    enum element_class class = element_class(element);
    return (class == CLASS_INTEGER || class == CLASS_REAL) &&
           element_bytes(element) == dtype_bytes(dtype_for(element));
}

static void clear_per_member(struct folding *folding)
{
    for (int member = 0; member < folding->session->members; member++)
        folding->per_member[member] = 0;
}

static void sum_up(struct folding *folding, struct array_draft *draft,
                   const struct transfer_list *calls)
{
    clear_per_member(folding);
    for (size_t i = 0; i < calls->count; i++) {
        const struct noted_transfer *is = &calls->items[i];
        draft->calls =
            size_max(draft->calls, folding->per_member[is->member] += 1 + is->later_calls);
    }
    for (size_t i = 0; i < draft->moving.count; i++) {
        const struct noted_transfer *is = &draft->moving.items[i];
        double bytes = (double)is->bytes + (double)is->later_bytes;
        draft->bytes += bytes;
        draft->collective_bytes += is->flags & CALL_COLLECTIVE ? bytes : 0;
    }
}

static bool was_counted(const struct transfer_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].later_calls)
            return true;
    return false;
}

static bool is_collective(const struct array_draft *draft)
{
    return draft->collective_bytes >= draft->bytes / 2;
}

static void split_amounts(struct folding *folding, struct array_draft *draft)
{
    int64_t size = dtype_bytes(draft->dtype);
    clear_per_member(folding);
    for (size_t i = 0; i < draft->moving.count; i++) {
        int64_t *own = &folding->per_member[draft->moving.items[i].member];
        *own = size_add(*own, divide_up(draft->moving.items[i].bytes, size));
    }
    draft->split = split_by_amounts(folding->per_member, folding->session->members);
    draft->records = draft->chunk.dims = 0;
}

static void split_roughly(struct folding *folding, struct array_draft *draft)
{
    split_amounts(folding, draft);
    approximate(folding, draft->bytes, "parts too many or too large for a map become even rows");
}

/* Ranks that share a collective call make as many as the busiest. */
static int64_t steps_of(struct folding *folding, const struct array_draft *draft)
{
    int64_t members = 0, records = size_max(draft->records, 1);
    if (is_collective(draft) || was_counted(&draft->moving))
        return draft->calls / records;
    clear_per_member(folding);
    for (size_t i = 0; i < draft->moving.count; i++)
        members += !folding->per_member[draft->moving.items[i].member]++;
    return llround((double)draft->moving.count / (double)(size_max(members, 1) * records));
}

static void add_storage(struct folding *folding, const struct array_draft *draft, struct text *yaml)
{
    static const char *const shuffles[] = {"none", "byte", "bit"};
    const struct noted_variable *variable = draft->variable;
    int64_t memory = draft->moving.items->memory_element;
    if (variable->quantize)
        add_parameter(yaml, "quantize", variable->quantize, NULL);
    else if (is_plain_number(memory) && is_plain_number(variable->element) &&
             dtype_for(memory) != draft->dtype)
        add_parameter(yaml, "memory_dtype", dtype_names[dtype_for(memory)], NULL);
    if (draft->chunk.dims)
        add_parameter(yaml, "chunk", shape_format(&draft->chunk).text, NULL);
    if (variable->other_filters)
        approximate(folding, draft->bytes, "checksums and further filters are not applied");
    if (!variable->filter.codec)
        return;
    struct problem refusal = {0};
    int64_t chunk_elements =
        shape_elements(draft->chunk.dims ? &draft->chunk : &draft->split.shape);
    filter_check(&variable->filter, draft->dtype, chunk_elements * dtype_bytes(draft->dtype), true,
                 &refusal);
    if (refusal.status == STATUS_IMPOSSIBLE) {
        approximate(folding, draft->bytes, "a filter that cannot take the replay's chunks is off");
        return;
    }
    struct text filter = {0};
    filter_spell(&variable->filter, &filter);
    add_parameter(yaml, "filter", filter.data, NULL);
    add_parameter(yaml, "shuffle", shuffles[variable->filter.shuffle], NULL);
    add_parameter(yaml, "pattern", "smooth", "for your own values: sample:FILE:VARIABLE");
    approximate(folding, draft->bytes, "made-up values compress otherwise than the program's");
    folding->filtered = true;
    text_free(&filter);
}

static void add_array(struct folding *folding, const struct array_draft *draft)
{
    struct output *output = folding->output;
    const struct split *split = &draft->split;
    struct text yaml = {0};
    int64_t steps = steps_of(folding, draft);
    add_parameter(&yaml, "shape", shape_format(&split->shape).text, NULL);
    add_parameter(&yaml, "dtype", dtype_names[draft->dtype], NULL);
    add_parameter(&yaml, "decomp", split->decomp, split->remark);
    if (split->imbalance)
        add_parameter(&yaml, "imbalance", split->imbalance, NULL);
    if (draft->stride.dims)
        add_parameter(&yaml, "stride", shape_format(&draft->stride).text, NULL);
    if (steps > 1 && !split->has_calls)
        text_printf(&yaml, "    steps: %" PRId64 "\n", steps);
    if (steps > split->shape.size[0] && !split->has_calls)
        approximate(folding, draft->bytes,
                    "an array that was moved in more calls than it has rows gets some empty calls");
    add_storage(folding, draft, &yaml);
    const char *parameters = intern_text(&yaml), *name = draft->variable->name;
    const char *key = intern_format("%" PRId64 "%s", draft->records, parameters);
    size_t place = output->array_count;
    if (!map_find(&folding->array_places, key, &place) && place < WORKLOAD_MAX_ARRAYS) {
        map_add(&folding->array_places, key, place);
        *APPEND(output->arrays, output->array_count) =
            (struct folded_array){name, name, parameters, 0, draft->records, split->map};
    }
    if (place == WORKLOAD_MAX_ARRAYS ||
        (name && output->arrays[place].variables == MOST_VARIABLES)) {
        leave_out(folding, draft->bytes, "variables past the limits of a workload");
        return;
    }
    double bytes = (double)split->elements * (double)size_max(draft->records, 1) *
                   (double)dtype_bytes(draft->dtype);
    output->arrays[place].variables++;
    output->arrays[place].last_name = name;
    output->variables++;
    output->replay_bytes += bytes;
    folding->collective_bytes += draft->collective_bytes * bytes / draft->bytes;
    if (equal(split->decomp, "root") && folding->root < 0)
        folding->root = split->root;
    if (equal(split->decomp, "root") && folding->root != split->root)
        approximate(folding, bytes, "arrays of different ranks all go to rank 0");
    folding->filled_bytes += draft->variable->fill ? bytes : 0;
    leave_out(folding, draft->bytes - bytes,
              "elements that were moved more than once, by one rank or by several");
}

/* Raw files */

static void fold_raw_variable(struct folding *folding, struct array_draft *draft,
                              const struct raw_variable *place)
{
    const enum dtype tries[] = {draft->dtype, DTYPE_INT8};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        struct field field = {draft->moving.items, draft->moving.count, true, place->start,
                              .scale = dtype_bytes(draft->dtype = tries[i])};
        field.elements = (place->end - place->start) / field.scale;
        if (field.elements > 0 &&
            raw_split(folding->splitter, &field, folding->session->members, &draft->split) == 0)
            return;
    }
    split_roughly(folding, draft);
}

static struct array_draft raw_draft(struct folding *folding, const struct noted_variable *variable,
                                    struct transfer_list transfers)
{
    struct array_draft draft = {variable, transfers,
                                .dtype = dtype_for(transfers.items->memory_element)};
    for (size_t i = 0; i < transfers.count; i++)
        if (transfers.items[i].bytes % dtype_bytes(draft.dtype))
            draft.dtype = DTYPE_INT8;
    sum_up(folding, &draft, &transfers);
    return draft;
}

/* Of a list whose later transfers were only counted, each call becomes a record of mean size. */
static void fold_counted(struct folding *folding, struct array_draft *draft)
{
    int64_t records = size_max(draft->calls, 1), size = dtype_bytes(draft->dtype);
    clear_per_member(folding);
    for (size_t i = 0; i < draft->moving.count; i++) {
        const struct noted_transfer *is = &draft->moving.items[i];
        folding->per_member[is->member] =
            size_add(folding->per_member[is->member], size_add(is->bytes, is->later_bytes));
    }
    for (int member = 0; member < folding->session->members; member++)
        folding->per_member[member] =
            divide_up(folding->per_member[member], size_mul(records, size));
    draft->split = split_by_amounts(folding->per_member, folding->session->members);
    draft->records = records;
    draft->chunk.dims = 0;
    approximate(folding, draft->bytes, "the very many calls of a long run become equal records");
}

static void fold_raw_counted(struct folding *folding, const struct noted_variable *variable,
                             const struct transfer_list *all)
{
    struct array_draft draft = raw_draft(folding, variable, *all);
    folding->output->bytes += draft.bytes;
    if (folding->session->api == NOTED_POSIX || draft.bytes <= 0)
        return;
    fold_counted(folding, &draft);
    add_array(folding, &draft);
}

static void fold_torn_calls(struct folding *folding, const struct noted_variable *variable,
                            struct transfer_list *placed)
{
    struct transfer_list torn = {0};
    raw_take_torn_calls(folding->trace, placed, folding->session->members, &torn);
    for (size_t first = 0, past = 0; first < torn.count; first = past) {
        while (past < torn.count &&
               torn.items[past].collective_call == torn.items[first].collective_call)
            past++;
        struct array_draft draft =
            raw_draft(folding, variable, (struct transfer_list){torn.items + first, past - first});
        split_amounts(folding, &draft);
        add_array(folding, &draft);
        approximate(folding, draft.bytes,
                    "the parts of a collective call that lie far apart in the file become rows");
    }
    free(torn.items);
}

static void fold_raw(struct folding *folding, const struct noted_variable *variable,
                     const struct transfer_list *all)
{
    struct transfer_list placed = {0}, unplaced = {0};
    const struct session *session = folding->session;
    for (size_t i = 0; i < all->count; i++) {
        const struct noted_transfer *is = &all->items[i];
        int64_t start = view_locate(folding->trace, is, is->position);
        bool known = !session->several_files && !(is->flags & CALL_SHARED_POINTER) && start >= 0;
        struct transfer_list *list = known ? &placed : &unplaced;
        if (is->bytes) {
            *APPEND(list->items, list->count) = *is;
            folding->output->farthest_start = size_max(folding->output->farthest_start, start);
        }
        folding->output->bytes += (double)is->bytes;
    }
    if (placed.count && !session->alone)
        fold_torn_calls(folding, variable, &placed);
    struct raw_variable *places = NULL;
    size_t count =
        placed.count ? raw_variables(folding->trace, &placed, session->members, &places) : 0;
    for (size_t i = 0; i < count; i++) {
        struct transfer_list own = {placed.items + places[i].first, places[i].count};
        struct array_draft draft = raw_draft(folding, variable, own);
        fold_raw_variable(folding, &draft, &places[i]);
        add_array(folding, &draft);
    }
    if (unplaced.count) {
        struct array_draft draft = raw_draft(folding, variable, unplaced);
        split_amounts(folding, &draft);
        add_array(folding, &draft);
        if (!session->several_files)
            approximate(folding, draft.bytes,
                        "calls at the shared file pointer, or in an unknown view, become rows");
    }
    free(places);
    free(placed.items);
    free(unplaced.items);
}

/* Variables with names */

/* Without the record axis, and with leading axes joined until no more than MAX_DIMS are left. */
static struct shape shape_for(const int64_t *size, int dims, int record_axis, int64_t scale)
{
    struct shape shape = shape_of_ones(MAX_DIMS);
    int kept = dims - (record_axis >= 0), joined = kept > MAX_DIMS ? kept - MAX_DIMS : 0;
    shape.dims = kept ? kept - joined : 1;
    for (int axis = 0, next = 0; axis < dims; axis++) {
        int64_t *into = &shape.size[next > joined ? next - joined : 0];
        if (axis != record_axis) {
            *into = size_mul(*into, size[axis]);
            next++;
        }
    }
    shape.size[shape.dims - 1] = size_mul(shape.size[shape.dims - 1], scale);
    return shape;
}

static int by_position(const void *left, const void *right)
{
    const struct noted_transfer *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

/* Keeps the transfers that move something, each with its first index on the shift axis as its
 * position. Returns whether each has only that index. */
static bool gather(struct folding *folding, const struct transfer_list *all,
                   struct array_draft *draft, struct field *field)
{
    const struct noted_variable *variable = draft->variable;
    int64_t first = INT64_MAX, past = 0;
    bool single = true;
    for (size_t i = 0; i < all->count; i++) {
        struct noted_transfer is = all->items[i];
        const struct slab_bounds *bounds = slab_bounds(folding->trace, is.region, variable->dims);
        if (bounds)
            is.bytes = size_mul(bounds->elements, element_bytes(variable->element));
        double bytes = (double)is.bytes + (double)is.later_bytes;
        folding->output->bytes += bytes;
        if (!bounds)
            leave_out(folding, bytes, "raw chunks, and calls that take a file datatype");
        if (!bounds || bytes <= 0)
            continue;
        for (int axis = 0; axis < variable->dims; axis++)
            field->size[axis] = size_max(field->size[axis], bounds->high[axis]);
        is.position = is.shift + bounds->low[field->shift_axis];
        first = size_min(first, is.position);
        past = size_max(past, is.shift + bounds->high[field->shift_axis]);
        single &= bounds->high[field->shift_axis] - bounds->low[field->shift_axis] == 1;
        *APPEND(draft->moving.items, draft->moving.count) = is;
    }
    /* A program that opens its file anew for each output adds to what is there. */
    if (variable->dims && draft->moving.count) {
        bool appended = variable->unlimited_axis >= 0 || (variable->dims > 1 && past - first == 1);
        field->origin = appended ? first : 0;
        if (variable->unlimited_axis >= 0)
            folding->output->farthest_start = size_max(folding->output->farthest_start, first);
        field->size[field->shift_axis] =
            appended ? past - first : size_max(variable->size[field->shift_axis], past);
    }
    return single;
}

static bool is_finished(const struct session *session)
{
    bool closed = session->opening_count == (size_t)session->members;
    for (size_t i = 0; i < session->opening_count; i++)
        closed &= session->openings[i].closed;
    return closed;
}

/* Narrows the field to the first record if all are alike. A killed program may leave the last one
 * unlike the others. */
static void find_records(struct folding *folding, struct array_draft *draft, struct field *field)
{
    struct transfer_list *moving = &draft->moving;
    struct field first = *field, record = *field;
    bool counted = was_counted(moving);
    int64_t records = 0;
    double each = 0;
    uint64_t signature = 0;
    qsort(moving->items, moving->count, sizeof *moving->items, by_position);
    for (size_t at = 0; at < moving->count; at += record.count, records++) {
        record.transfers = moving->items + at;
        record.origin = record.transfers->position;
        double bytes = 0;
        for (record.count = 0; at + record.count < moving->count &&
                               record.transfers[record.count].position == record.origin;)
            bytes += (double)record.transfers[record.count++].bytes;
        uint64_t own = field_signature(folding->trace, &record);
        if (at == 0) {
            first = record;
            signature = own;
            each = bytes;
        } else if (own != signature && counted && records > 1) {
            break;
        } else if (own != signature) {
            if (at + record.count < moving->count || is_finished(folding->session))
                return;
            leave_out(folding, bytes, "a last record that was not finished");
            draft->collective_bytes *= 1 - bytes / draft->bytes;
            draft->bytes -= bytes;
            break;
        }
    }
    *field = first;
    field->size[field->shift_axis] = 1;
    draft->records = counted && each > 0 ? llround(fmin(draft->bytes / each, INT32_MAX)) : records;
}

/* With a file for each rank, the arrays are stacked along their first axis. */
static void stack_files(struct folding *folding, struct array_draft *draft,
                        const struct shape *shape)
{
    struct array_draft like = *draft;
    struct shape row = *shape;
    row.size[0] = 1;
    int64_t in_a_row = size_mul(shape_elements(&row), size_max(like.records, 1));
    split_amounts(folding, draft);
    if (in_a_row < 1 || draft->split.elements % in_a_row) {
        approximate(folding, draft->bytes,
                    "arrays of unlike shapes in the ranks' files lose their axes and chunks");
        return;
    }
    draft->split.shape = row;
    draft->split.shape.size[0] = draft->split.elements / in_a_row;
    draft->split.elements = shape_elements(&draft->split.shape);
    draft->records = like.records;
    draft->chunk = like.chunk;
}

/* Whether each rank moves every n-th element of a regular block, in one call. */
static bool split_strided(struct folding *folding, struct array_draft *draft, struct field field,
                          const struct shape *shape, int record_axis)
{
    int64_t stride[NOTES_MAX_DIMS] = {0};
    if (field.scale != 1 || field.dims > MAX_DIMS || steps_of(folding, draft) > 1)
        return false;
    struct noted_transfer *blocks = field_blocks(folding->trace, &field, stride);
    field.transfers = blocks;
    bool found = blocks &&
                 split_find(folding->splitter, &field, shape, folding->session->members,
                            SPLIT_REGULAR_ONLY, &draft->split) == 0 &&
                 !strchr(draft->split.decomp, ':') && !equal(draft->split.decomp, "diagonal");
    free(blocks);
    if (found) {
        draft->stride = shape_for(stride, field.dims, record_axis, 1);
        struct box whole = box_whole(shape), lattice = lattice_in(&whole, &draft->stride);
        draft->split.elements = box_elements(&lattice);
    }
    return found;
}

static void split_named(struct folding *folding, struct array_draft *draft, struct field *field)
{
    const struct noted_variable *variable = draft->variable;
    /* One slice of a larger array is a record too, and steps could not cut an axis of 1. */
    bool is_slice = field->dims > 1 && field->size[field->shift_axis] == 1 &&
                    variable->size[field->shift_axis] > 1;
    int record_axis = draft->records || is_slice ? field->shift_axis : -1;
    struct shape shape = shape_for(field->size, field->dims, record_axis, field->scale);
    field->elements = shape_elements(&shape);
    if (variable->dims && *variable->chunk) {
        draft->chunk = shape_for(variable->chunk, field->dims, record_axis, field->scale);
        draft->chunk = shape_clip(&draft->chunk, &shape);
        draft->chunk.dims = shape_elements(&draft->chunk) ? draft->chunk.dims : 0;
    }
    if (record_axis >= 0 && variable->chunk[record_axis] > 1)
        approximate(folding, draft->bytes, "chunks of several records become chunks of one");
    unsigned options = draft->moving.items->flags & CALL_QUEUED ? 0 : SPLIT_KEEP_CALLS;
    if (folding->session->several_files)
        stack_files(folding, draft, &shape);
    else if (field->elements < 1 || field->elements > INT64_MAX / 4 ||
             (!split_strided(folding, draft, *field, &shape, record_axis) &&
              split_find(folding->splitter, field, &shape, folding->session->members, options,
                         &draft->split)))
        split_roughly(folding, draft);
    if (draft->split.joins_calls)
        approximate(folding, draft->bytes, "adjoining parts of separate calls are joined");
}

static void fold_named(struct folding *folding, const struct noted_variable *variable,
                       const struct transfer_list *all)
{
    struct array_draft draft = {variable, .dtype = dtype_for(variable->element)};
    struct field field = {.dims = variable->dims,
                          .shift_axis = variable->unlimited_axis < 0 ? 0 : variable->unlimited_axis,
                          .scale = element_bytes(variable->element) / dtype_bytes(draft.dtype)};
    for (int axis = 0; axis < variable->dims; axis++)
        field.size[axis] = variable->size[axis];
    bool single = gather(folding, all, &draft, &field);
    sum_up(folding, &draft, all);
    field.transfers = draft.moving.items;
    field.count = draft.moving.count;
    if (element_class(variable->element) == CLASS_VARYING) {
        leave_out(folding, draft.bytes, "elements of varying length, counted by their handles");
    } else if (field.count) {
        if (single && variable->unlimited_axis >= 0)
            find_records(folding, &draft, &field);
        if (was_counted(all) && (!draft.records || folding->session->several_files))
            fold_counted(folding, &draft);
        else
            split_named(folding, &draft, &field);
        add_array(folding, &draft);
    }
    free(draft.moving.items);
}

/* The whole file */

static int by_falling_value(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* A raw file's variables are records if the program synced or paused between equal groups of them,
 * or if there are very many: a replay has a buffer for each variable. */
static void find_raw_records(struct output *output, int64_t pauses)
{
    int64_t common = 0;
    for (size_t i = 0; i < output->array_count; i++)
        common = size_max(common, output->arrays[i].variables);
    /* The first pause may follow a header. */
    bool after_header = output->array_count > 1 && output->arrays->variables == 1;
    bool fewer = pauses && common % pauses == 0 && (after_header || common % (pauses + 1));
    int64_t outputs = fewer ? pauses : pauses + 1;
    for (size_t i = 0; i < output->array_count; i++) {
        struct folded_array *is = &output->arrays[i];
        if (is->records)
            continue;
        int64_t records = common % outputs == 0 && is->variables % outputs == 0 ? outputs : 1;
        if (is->variables / records > MOST_RAW_VARIABLES)
            records = is->variables;
        output->variables -= is->variables - is->variables / records;
        is->variables /= records;
        is->records = records > 1 ? records : 0;
    }
}

/* The median of as many of the longest pauses as lie between the records. */
static void find_pauses(struct folding *folding)
{
    const struct session *session = folding->session;
    struct output *output = folding->output;
    int64_t records = 0, long_pauses = 0, syncs = session->openings->calls[ROLE_SYNC];
    for (size_t i = 0; i < session->pause_count; i++)
        long_pauses += session->pauses_s[i] >= PAUSE_SECONDS;
    if (session->pause_count)
        qsort(session->pauses_s, session->pause_count, sizeof(double), by_falling_value);
    if (output->session->api == NOTED_MPIIO)
        find_raw_records(output, syncs > 1 ? syncs - 1 : long_pauses);
    for (size_t i = 0; i < output->array_count; i++)
        records = size_max(records, output->arrays[i].records);
    if (records > 1 && (size_t)(records - 1) / 2 < session->pause_count)
        output->compute_s = session->pauses_s[(records - 1) / 2];
    if (records <= 1 && long_pauses)
        approximate(folding, output->replay_bytes,
                    "outputs that are not records follow each other without the program's pauses");
}

static void add_access(struct folding *folding, struct text *yaml)
{
    const struct session *session = folding->session;
    double bytes = folding->output->replay_bytes, collective = folding->collective_bytes;
    int64_t waits = 0;
    for (size_t i = 0; i < session->opening_count; i++)
        waits += session->openings[i].waits_with_work;
    /* In parallel, HDF5 filters and netCDF-4 appends only what is written collectively. */
    bool must = folding->filtered;
    for (size_t i = 0; session->api == NOTED_NETCDF && i < folding->output->array_count; i++)
        must |= folding->output->arrays[i].records > 0;
    bool together = collective >= bytes / 2 || (must && folding->output->direction == WRITING);
    add_entry(yaml, "", "access", together ? "collective" : "independent", NULL);
    if (session->serial)
        approximate(folding, bytes, "a file that was opened without MPI-IO is replayed with it");
    else if (together)
        approximate(folding, round(bytes - collective), "independent calls become collective");
    else
        approximate(folding, round(collective), "collective calls become independent");
    if (session->alone && !session->several_files && session->members > 1)
        approximate(folding, bytes,
                    "ranks that each opened a file by itself, perhaps in turn, open it together");
    if (folding->queued >= 1.5 * (double)size_max(waits, 1))
        add_entry(yaml, "", "nonblocking", "true", NULL);
}

/* What the writer does between its records. Returns how many attributes that accounts for. */
static int64_t find_habits(struct folding *folding, struct text *yaml)
{
    const struct session *session = folding->session;
    const struct opening *opening = session->openings;
    int64_t records = 1, syncs = opening->calls[ROLE_SYNC];
    bool coordinates = false;
    for (size_t i = 0; i < folding->output->array_count; i++)
        records = size_max(records, folding->output->arrays[i].records);
    for (size_t i = 0; i < session->variable_count; i++)
        coordinates |= session->variables[i].is_coordinate;
    bool each = records > 1 && syncs > 1 && syncs >= records - 1;
    folding->output->sync = each ? SYNC_RECORD : syncs ? SYNC_AT_END : SYNC_NEVER;
    folding->output->seeks_end = session->seeks_end;
    if (syncs > (each ? records + 1 : 1))
        approximate(folding, folding->output->replay_bytes,
                    each ? "several syncs in a record become one"
                         : "several syncs become one, before the close");
    if (coordinates)
        add_entry(yaml, "", "coordinates", "true", NULL);
    /* Only PnetCDF minds a single late attribute. */
    if (opening->late_attributes < size_max(records - 1, 1) ||
        (records == 1 && session->api != NOTED_PNETCDF))
        return 0;
    folding->output->redefine =
        size_min(divide_up(opening->late_bytes, records), params[PARAM_REDEFINE].most);
    return opening->late_attributes;
}

static const char *file_parameters(struct folding *folding)
{
    const struct session *session = folding->session;
    const struct output *output = folding->output;
    const int64_t *calls = session->openings->calls;
    struct text yaml = {0};
    bool writing = output->direction == WRITING;
    add_entry(&yaml, "", "kernel", writing ? "write" : "read", NULL);
    add_entry(&yaml, "", "api", noted_api_names[session->api], NULL);
    text_printf(&yaml, "ranks: %d\n", session->members);
    if (session->several_files)
        add_entry(&yaml, "", "files", "per-rank", NULL);
    add_access(folding, &yaml);
    int64_t late = writing ? find_habits(folding, &yaml) : 0;
    if (writing && folding->filled_bytes > output->replay_bytes / 2)
        add_entry(&yaml, "", "fill", "true", NULL);
    int64_t alignment = round_up(size_min(size_max(session->alignment, 1), GIB), 16);
    if (session->alignment > 1)
        text_printf(&yaml, "alignment: %" PRId64 "\n", alignment);
    if (session->alignment > 1 && session->alignment != alignment)
        approximate(folding, output->replay_bytes,
                    "the alignment becomes a multiple of 16 bytes, and 1 GiB at most");
    if (session->collective_metadata)
        add_entry(&yaml, "", "collective_metadata", "true", NULL);
    int64_t attributes =
        (calls[ROLE_ATTRIBUTE] - late + output->variables / 2) / size_max(output->variables, 1);
    if (writing && attributes)
        text_printf(&yaml, "attributes: %" PRId64 "\n", size_min(attributes, MOST_ATTRIBUTES));
    if (*session->hints)
        add_entry(&yaml, "", "hints", session->hints, NULL);
    return intern_text(&yaml);
}

/* Opening and closing count towards the writing, in a session that does both. */
static double slowest_seconds(const struct session *session, enum direction direction)
{
    bool writes = false;
    double slowest = 0;
    for (size_t i = 0; i < session->variable_count; i++)
        writes |= session->variables[i].transfers[WRITING].count > 0;
    for (size_t i = 0; i < session->opening_count; i++) {
        const struct opening *opening = &session->openings[i];
        slowest = fmax(slowest, opening->moving_s[direction] +
                                    (writes == (direction == WRITING) ? opening->other_s : 0));
    }
    return slowest;
}

bool output_fold(struct splitter *splitter, struct session *session, enum direction direction,
                 struct output *output)
{
    *output = (struct output){session, direction, .seconds = slowest_seconds(session, direction)};
    struct folding folding = {
        splitter,   splitter->trace,
        session,    output,
        .root = -1, .per_member = xcalloc((size_t)session->members, sizeof(int64_t))};
    for (size_t i = 0; i < session->variable_count; i++) {
        const struct noted_variable *variable = &session->variables[i];
        const struct transfer_list *transfers = &variable->transfers[direction];
        for (size_t at = 0; at < transfers->count; at++)
            folding.queued += (transfers->items[at].flags & CALL_QUEUED) != 0;
        bool counted = session->api == NOTED_POSIX || was_counted(transfers);
        if (transfers->count)
            (variable->name ? fold_named
             : counted      ? fold_raw_counted
                            : fold_raw)(&folding, variable, transfers);
    }
    if (output->array_count) {
        find_pauses(&folding);
        output->parameters = file_parameters(&folding);
    }
    if (!is_finished(session))
        approximate(&folding, output->replay_bytes,
                    "not every rank was seen to close the file, so it may have had more");
    free(folding.per_member);
    map_free(&folding.array_places);
    return output->bytes > 0;
}

void output_free(struct output *output)
{
    free(output->arrays);
    free(output->departures.items);
}
