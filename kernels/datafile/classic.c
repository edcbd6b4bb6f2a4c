/* Classic netCDF files (CDF-1, CDF-2 and CDF-5): big-endian rows at the offsets that the header
 * gives. The header is parsed here because netCDF-C reads zeros past the end of a truncated file,
 * and does not tell the offsets that would show it. */
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/local_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct classic_type {
    enum dtype dtype;
    bool is_unsigned;
    bool is_text;
};

struct classic_variable {
    char *name;
    struct classic_type type;
    int64_t dims;
    int64_t size[MAX_DIMS]; /* of the first dimensions; 0 for the unlimited one */
    bool has_records;
    int64_t bytes; /* of one record, where it has records */
    int64_t begin;
    int64_t attributes, attributes_at;
};

struct classic_header {
    int64_t records;
    int64_t record_bytes; /* from one record of a variable to its next */
    struct classic_variable *variables;
    size_t variable_count;
    struct map by_name;
    int64_t attributes_at; /* the file's own */
};

enum { TAG_DIMENSIONS = 10, TAG_VARIABLES = 11, TAG_ATTRIBUTES = 12 };
enum { WORD = 4, LONGEST_NAME = 1023 };

/* By nc_type, less one. */
static const struct classic_type types[] = {
    {.dtype = DTYPE_INT8},
    {.dtype = DTYPE_INT8, .is_text = true},
    {.dtype = DTYPE_INT16},
    {.dtype = DTYPE_INT32},
    {.dtype = DTYPE_FLOAT32},
    {.dtype = DTYPE_FLOAT64},
    {.dtype = DTYPE_INT8, .is_unsigned = true},
    {.dtype = DTYPE_INT16, .is_unsigned = true},
    {.dtype = DTYPE_INT32, .is_unsigned = true},
    {.dtype = DTYPE_INT64},
    {.dtype = DTYPE_INT64, .is_unsigned = true},
};

/* After the first problem, everything reads as 0, which ends all loops. */
struct header_parser {
    const struct local_file *file;
    int64_t at;
    int count_bytes, offset_bytes;
    int64_t *dimensions;
    size_t dimension_count;
    struct problem problem;
};

static bool healthy(const struct header_parser *parser)
{
    return parser->problem.status == STATUS_OK;
}

static void damaged(struct header_parser *parser, const char *what)
{
    problem_set(&parser->problem, STATUS_ERROR,
                "the netCDF header is damaged: %s before byte %" PRId64, what, parser->at);
}

/* Skips the bytes when `buffer` is NULL. Everything is padded to whole words. */
static void take(struct header_parser *parser, int64_t bytes, void *buffer)
{
    if (bytes > parser->file->bytes - parser->at)
        problem_set(&parser->problem, STATUS_ERROR,
                    "the file is truncated or damaged: it ends inside its netCDF header");
    if (!healthy(parser))
        return;
    if (buffer)
        local_file_read(parser->file, parser->at, bytes, buffer, &parser->problem);
    parser->at += round_up(bytes, WORD);
}

static uint64_t take_bits(struct header_parser *parser, int bytes)
{
    unsigned char digits[8] = {0};
    take(parser, bytes, digits);
    uint64_t number = 0;
    for (int i = 0; i < bytes; i++)
        number = number << 8 | digits[i];
    return number;
}

static int64_t take_number(struct header_parser *parser, int bytes)
{
    uint64_t number = take_bits(parser, bytes);
    if (number > INT64_MAX)
        damaged(parser, "a negative size");
    return healthy(parser) ? (int64_t)number : 0;
}

static int64_t take_count(struct header_parser *parser)
{
    return take_number(parser, parser->count_bytes);
}

static char *take_name(struct header_parser *parser)
{
    char name[LONGEST_NAME + 1] = "";
    int64_t length = take_count(parser);
    if (length < 1 || length > LONGEST_NAME)
        damaged(parser, "a name of impossible length");
    take(parser, length, name);
    return xstrdup(name);
}

static struct classic_type take_type(struct header_parser *parser)
{
    int64_t code = take_number(parser, WORD);
    if (code >= 1 && code <= (int64_t)COUNT_OF(types))
        return types[code - 1];
    damaged(parser, "an unknown type");
    return types[0];
}

static int64_t take_list_length(struct header_parser *parser, int64_t tag)
{
    int64_t found = take_number(parser, WORD), length = take_count(parser);
    if (found != tag && (found != 0 || length != 0))
        damaged(parser, "a list of the wrong kind");
    return length;
}

static void take_dimensions(struct header_parser *parser)
{
    for (int64_t n = take_list_length(parser, TAG_DIMENSIONS); n > 0 && healthy(parser); n--) {
        free(take_name(parser));
        int64_t length = take_count(parser);
        *APPEND(parser->dimensions, parser->dimension_count) = length;
    }
}

/* Returns how many there are. */
static int64_t skip_attributes(struct header_parser *parser)
{
    int64_t count = take_list_length(parser, TAG_ATTRIBUTES);
    for (int64_t n = count; n > 0 && healthy(parser); n--) {
        free(take_name(parser));
        int64_t element_bytes = dtype_bytes(take_type(parser).dtype);
        take(parser, size_mul(take_count(parser), element_bytes), NULL);
    }
    return count;
}

/* Returns the number of elements, without the unlimited dimension. */
static int64_t take_shape(struct header_parser *parser, struct classic_variable *variable)
{
    int64_t elements = 1;
    variable->dims = take_count(parser);
    for (int64_t axis = 0; axis < variable->dims && healthy(parser); axis++) {
        size_t id = (size_t)take_count(parser);
        if (id >= parser->dimension_count || (axis > 0 && parser->dimensions[id] == 0)) {
            damaged(parser, "a variable with an impossible dimension");
            break;
        }
        int64_t size = parser->dimensions[id];
        variable->has_records |= size == 0;
        elements = size_mul(elements, size_max(size, 1));
        if (axis < MAX_DIMS)
            variable->size[axis] = size;
    }
    return elements;
}

static void take_variables(struct header_parser *parser, struct classic_header *header)
{
    for (int64_t n = take_list_length(parser, TAG_VARIABLES); n > 0 && healthy(parser); n--) {
        struct classic_variable *variable = APPEND(header->variables, header->variable_count);
        variable->name = take_name(parser);
        int64_t elements = take_shape(parser, variable);
        map_add(&header->by_name, variable->name, header->variable_count - 1);
        variable->attributes_at = parser->at;
        variable->attributes = skip_attributes(parser);
        variable->type = take_type(parser);
        variable->bytes = size_mul(elements, dtype_bytes(variable->type.dtype));
        take(parser, parser->count_bytes, NULL); /* the stated size is wrong above 4 GiB */
        variable->begin = take_number(parser, parser->offset_bytes);
    }
}

/* Records are padded to whole words, unless only one variable has any. */
static int64_t record_bytes(const struct classic_header *header)
{
    int64_t padded = 0, last = 0, count = 0;
    for (size_t i = 0; i < header->variable_count; i++) {
        if (header->variables[i].has_records) {
            last = header->variables[i].bytes;
            padded = size_add(padded, round_up(last, WORD));
            count++;
        }
    }
    return count == 1 ? last : padded;
}

/* A writer that streams leaves the number of records to the file's size. */
static int64_t records_present(const struct classic_header *header, int64_t file_bytes)
{
    for (size_t i = 0; i < header->variable_count; i++)
        if (header->variables[i].has_records)
            return size_max(file_bytes - header->variables[i].begin, 0) / header->record_bytes;
    return 0;
}

static void check_extent(struct header_parser *parser, const struct classic_header *header)
{
    int64_t needed = 0;
    for (size_t i = 0; i < header->variable_count; i++) {
        const struct classic_variable *variable = &header->variables[i];
        if (variable->begin < parser->at)
            damaged(parser, "a variable that starts");
        int64_t records = variable->has_records ? header->records : 1;
        if (records > 0)
            needed = size_max(needed, size_add(size_add(variable->begin, variable->bytes),
                                               size_mul(records - 1, header->record_bytes)));
    }
    if (needed == SIZE_OVERFLOW)
        damaged(parser, "a variable of impossible size");
    if (needed > parser->file->bytes)
        problem_set(&parser->problem, STATUS_ERROR,
                    "the file is truncated: it has %" PRId64
                    " bytes, and its header needs %" PRId64,
                    parser->file->bytes, needed);
}

static void take_version(struct header_parser *parser)
{
    uint64_t version = take_bits(parser, WORD) & 0xFF;
    if (version != 1 && version != 2 && version != 5)
        damaged(parser, "an unknown version");
    parser->count_bytes = version == 5 ? 8 : WORD;
    parser->offset_bytes = version == 1 ? WORD : 8;
}

/* Fails unless the file holds all that its header promises. */
static int open_file(struct local_file *file, struct problem *problem)
{
    struct classic_header *header = file->state = xcalloc(1, sizeof *header);
    struct header_parser parser = {.file = file};
    take_version(&parser);
    uint64_t records = take_bits(&parser, parser.count_bytes);
    bool streamed = records == (parser.count_bytes == WORD ? UINT32_MAX : UINT64_MAX);
    take_dimensions(&parser);
    header->attributes_at = parser.at;
    skip_attributes(&parser);
    take_variables(&parser, header);
    free(parser.dimensions);
    if (records > INT64_MAX && !streamed)
        damaged(&parser, "a negative number of records");
    if (healthy(&parser)) {
        header->record_bytes = record_bytes(header);
        header->records = streamed ? records_present(header, file->bytes) : (int64_t)records;
        check_extent(&parser, header);
    }
    return healthy(&parser) ? 0 : FAIL(problem, "%s", parser.problem.text);
}

static void close_file(struct local_file *file)
{
    struct classic_header *header = file->state;
    for (size_t i = 0; i < header->variable_count; i++)
        free(header->variables[i].name);
    free(header->variables);
    map_free(&header->by_name);
    free(header);
}

static int list(struct local_file *file, struct strings *names, struct problem *problem)
{
    (void)problem;
    const struct classic_header *header = file->state;
    for (size_t i = 0; i < header->variable_count; i++)
        strings_add(names, header->variables[i].name);
    return 0;
}

static const struct classic_variable *variable_named(const struct local_file *file,
                                                     const char *name)
{
    const struct classic_header *header = file->state;
    size_t index;
    return map_find(&header->by_name, name, &index) ? &header->variables[index] : NULL;
}

static char *find(struct local_file *file, const char *variable)
{
    return variable_named(file, variable) ? xstrdup(variable) : NULL;
}

static int describe(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    const struct classic_header *header = file->state;
    const struct classic_variable *variable = variable_named(file, info->name);
    if (!variable)
        return FAIL(problem, "it is not in the file");
    info->is_text = variable->type.is_text;
    if (check_dimensions(variable->dims, problem))
        return -1;
    info->format = FORMAT_CLASSIC;
    info->made_by_netcdf = true;
    info->dtype = variable->type.dtype;
    info->is_unsigned = variable->type.is_unsigned;
    info->shape.dims = (int)variable->dims;
    memcpy(info->shape.size, variable->size, sizeof variable->size);
    info->attributes = variable->attributes;
    info->is_scalar = variable->dims == 0;
    if (info->is_scalar)
        info->shape = shape_of_ones(1);
    info->unlimited = variable->has_records;
    if (info->unlimited)
        info->shape.size[0] = header->records;
    return 0;
}

/* Without fill values, what was never written is a hole in the file. */
static int measure(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    enum { RECORDS_LOOKED_AT = 256 };
    (void)problem;
    const struct classic_header *header = file->state;
    const struct classic_variable *variable = variable_named(file, info->name);
    int64_t records = info->unlimited ? header->records : 1, stored = 0, seen = 0;
    int64_t bytes = shape_elements(&info->shape) / records * dtype_bytes(info->dtype);
    for (int64_t record = 0; record < records; record += divide_up(records, RECORDS_LOOKED_AT)) {
        stored += local_file_stored(file, variable->begin + record * header->record_bytes, bytes);
        seen += bytes;
    }
    info->stored_share = (double)stored / (double)seen;
    return 0;
}

static void from_big_endian(unsigned char *values, int64_t bytes, int64_t width)
{
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        return;
    for (unsigned char *element = values; element < values + bytes; element += width) {
        for (int64_t i = 0; i < width / 2; i++) {
            unsigned char first = element[i];
            element[i] = element[width - 1 - i];
            element[width - 1 - i] = first;
        }
    }
}

/* The first axis from which on the box is one piece of the file. */
static int contiguous_from(const struct variable_info *info, const struct box *box)
{
    int axis = box->shape.dims - 1;
    while (axis > 0 && box->shape.size[axis] == info->shape.size[axis])
        axis--;
    return axis == 0 && info->unlimited ? 1 : axis;
}

static int read_box(struct local_file *file, const struct variable_info *info,
                    const struct box *box, void *values, struct problem *problem)
{
    const struct classic_header *header = file->state;
    const struct classic_variable *variable = variable_named(file, info->name);
    struct box whole = box_whole(&info->shape);
    int64_t width = dtype_bytes(info->dtype), piece = width, point[MAX_DIMS];
    int64_t gap = info->unlimited ? header->record_bytes - variable->bytes : 0;
    int outer_axes = contiguous_from(info, box);
    for (int axis = outer_axes; axis < box->shape.dims; axis++)
        piece *= box->shape.size[axis];
    memcpy(point, box->start, sizeof point);
    unsigned char *next = values;
    do {
        int64_t offset = variable->begin + box_offset(&whole, point) * width + point[0] * gap;
        if (local_file_read(file, offset, piece, next, problem))
            return -1;
        from_big_endian(next, piece, width);
        next += piece;
    } while (box_advance(box, outer_axes, point));
    return 0;
}

static int read_shape(struct local_file *file, const char *attribute, struct shape *shape,
                      struct problem *problem)
{
    struct header_parser parser = {.file = file};
    take_version(&parser);
    parser.at = ((const struct classic_header *)file->state)->attributes_at;
    for (int64_t n = take_list_length(&parser, TAG_ATTRIBUTES); n > 0 && healthy(&parser); n--) {
        char *name = take_name(&parser);
        bool wanted = equal(name, attribute);
        free(name);
        struct classic_type type = take_type(&parser);
        int64_t count = take_count(&parser), width = dtype_bytes(type.dtype),
                stored[MAX_DIMS] = {0};
        if (wanted &&
            (type.is_text || !dtype_is_integer(type.dtype) || count < 1 || count > MAX_DIMS))
            return reject_sizes(problem);
        take(&parser, size_mul(count, width), wanted ? stored : NULL);
        if (wanted) {
            struct variable_info info = {.dtype = type.dtype, .is_unsigned = type.is_unsigned};
            from_big_endian((unsigned char *)stored, count * width, width);
            shape->dims = (int)count;
            return convert_values(&info, stored, count, DTYPE_INT64, shape->size, problem);
        }
    }
    return FAIL(problem, "is missing");
}

int classic_read_attribute(struct local_file *file, const char *variable, const char *attribute,
                           struct text *stored, struct problem *problem)
{
    struct header_parser parser = {.file = file};
    take_version(&parser);
    parser.at = variable_named(file, variable)->attributes_at;
    for (int64_t n = take_list_length(&parser, TAG_ATTRIBUTES); n > 0 && healthy(&parser); n--) {
        char *name = take_name(&parser), first[64] = {0};
        int64_t width = dtype_bytes(take_type(&parser).dtype);
        int64_t bytes = size_mul(take_count(&parser), width);
        bool wanted = equal(name, attribute) && bytes <= (int64_t)sizeof first;
        take(&parser, bytes, wanted ? first : NULL);
        text_add_bytes(stored, first, wanted ? (size_t)bytes : 0);
        free(name);
    }
    *problem = parser.problem;
    return healthy(&parser) ? 0 : -1;
}

const struct file_reader classic_reader = {
    .open = open_file,
    .close = close_file,
    .list = list,
    .find = find,
    .describe = describe,
    .measure = measure,
    .read = read_box,
    .read_shape = read_shape,
};
