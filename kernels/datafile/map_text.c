/* ParallelIO's text maps:
 *
 *     version 2001 npes 2 ndims 2
 *     4 3                              the dimensions, fastest or slowest first
 *     0 5                              a rank, and how many entries it has
 *     3 4 0 1 2                        flat indices from 1; 0 is a hole
 *     1 0
 *
 * A stack trace may follow the last rank. For the maps of `bench record` we add two entries: a
 * range such as 5..8, and a box such as 2:7, which has those two as its first and last element. */
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/map_format.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { VERSION = 2001, BUFFER_BYTES = 65536, LONGEST_WORD = 31 };

struct lexer {
    const struct local_file *file;
    int64_t buffer_at, used, filled; /* the buffer's place in the file, and two places in it */
    int64_t word_at;
    char word[LONGEST_WORD + 1]; /* empty at the end of the file */
    bool starts_line;
    struct problem unreadable;
    char buffer[BUFFER_BYTES];
};

static void seek(struct lexer *lexer, int64_t position)
{
    if (position < lexer->buffer_at || position > lexer->buffer_at + lexer->filled) {
        lexer->buffer_at = position;
        lexer->filled = 0;
    }
    lexer->used = position - lexer->buffer_at;
}

static bool refill(struct lexer *lexer)
{
    lexer->buffer_at += lexer->filled;
    int64_t bytes = size_min(BUFFER_BYTES, lexer->file->bytes - lexer->buffer_at);
    bool more = bytes > 0 && local_file_read(lexer->file, lexer->buffer_at, bytes, lexer->buffer,
                                             &lexer->unreadable) == 0;
    lexer->used = 0;
    lexer->filled = more ? bytes : 0;
    return more;
}

static inline int peek(struct lexer *lexer)
{
    if (lexer->used == lexer->filled && !refill(lexer))
        return EOF;
    return (unsigned char)lexer->buffer[lexer->used];
}

static inline bool is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static void next_word(struct lexer *lexer)
{
    int c, length = 0;
    int64_t before = lexer->buffer_at + lexer->used;
    lexer->starts_line = false;
    for (; is_space(c = peek(lexer)); lexer->used++)
        lexer->starts_line |= c == '\n' || c == '\r';
    lexer->word_at = c == EOF ? before : lexer->buffer_at + lexer->used;
    for (; length < LONGEST_WORD && (c = peek(lexer)) != EOF && !is_space(c); lexer->used++)
        lexer->word[length++] = (char)(c > ' ' && c <= '~' ? c : '?');
    lexer->word[length] = '\0';
}

/* Lines are counted only now, since a rank starts reading in the middle of the file. */
static int blame_line(struct lexer *lexer, struct problem *problem)
{
    if (lexer->unreadable.status != STATUS_OK) {
        *problem = lexer->unreadable;
        return -1;
    }
    int64_t line = 1;
    seek(lexer, 0);
    for (int64_t at = 0; at < lexer->word_at && peek(lexer) != EOF; at++)
        line += lexer->buffer[lexer->used++] == '\n';
    problem_prefix(problem, "line %" PRId64 ": ", line);
    return -1;
}

/* Returns what follows the number, or NULL if there is none. */
static const char *scan_number(const char *word, int64_t *number)
{
    enum { MOST_DIGITS = 18 };
    const char *digits = word + (*word == '-');
    int length = 0;
    for (*number = 0; digits[length] >= '0' && digits[length] <= '9' && length < MOST_DIGITS;)
        *number = 10 * *number + (digits[length++] - '0');
    *number = digits == word ? *number : -*number;
    return length ? digits + length : NULL;
}

static bool word_as_number(const struct lexer *lexer, int64_t *number)
{
    const char *rest = scan_number(lexer->word, number);
    return rest && !*rest;
}

static int reject_word(const struct lexer *lexer, const char *wanted, struct problem *problem)
{
    if (!*lexer->word)
        return FAIL(problem, "the file ends where %s should follow", wanted);
    return FAIL(problem, "expected %s, and found '%s'", wanted, lexer->word);
}

static int take_number(struct lexer *lexer, const char *what, int64_t *number,
                       struct problem *problem)
{
    next_word(lexer);
    return word_as_number(lexer, number) ? 0 : reject_word(lexer, what, problem);
}

static int take_field(struct lexer *lexer, const char *key, int64_t *number,
                      struct problem *problem)
{
    next_word(lexer);
    if (strcasecmp(lexer->word, key) != 0)
        return reject_word(lexer, "a netCDF file or the line 'version 2001 npes N ndims D'",
                           problem);
    return take_number(lexer, "a whole number", number, problem);
}

static int take_header(struct map_file *map, struct lexer *lexer, struct problem *problem)
{
    int64_t version, dims;
    if (take_field(lexer, "version", &version, problem))
        return -1;
    if (version != VERSION)
        return FAIL(problem, "the version is %" PRId64 ", and only %d is known", version, VERSION);
    if (take_field(lexer, "npes", &map->ranks, problem) ||
        take_field(lexer, "ndims", &dims, problem))
        return -1;
    if (dims < 1 || dims > MAX_DIMS)
        return FAIL(problem, "ndims is %" PRId64 ", and must be from 1 to %d", dims, MAX_DIMS);
    map->shape.dims = (int)dims;
    for (int axis = map->shape.dims - 1; axis >= 0; axis--) {
        if (take_number(lexer, "a dimension", &map->shape.size[axis], problem))
            return -1;
        if (map->shape.size[axis] < 1)
            return reject_word(lexer, "a dimension of 1 or more", problem);
    }
    map->position = lexer->buffer_at + lexer->used;
    return 0;
}

static int open_map(struct map_file *map, const char *name, struct problem *problem)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    struct lexer *lexer = map->state = xcalloc(1, sizeof *lexer);
    lexer->file = &map->file;
    map->first_index = 1;
    if (refill(lexer) && memcmp(lexer->buffer, byte_order_mark, strlen(byte_order_mark)) == 0)
        lexer->used = (int64_t)strlen(byte_order_mark);
    if (take_header(map, lexer, problem))
        return blame_line(lexer, problem);
    return name ? FAIL(problem, "it holds a single map: leave out ':%.100s'", name) : 0;
}

static int take_box(struct map_file *map, int64_t first, int64_t last, struct problem *problem)
{
    struct box whole = box_whole(&map->shape), box = whole;
    if (last >= box_elements(&whole))
        return FAIL(problem, "the box ends outside the array of %s",
                    shape_format(&map->shape).text);
    for (int axis = box.shape.dims - 1; axis >= 0; axis--) {
        int64_t size = map->shape.size[axis];
        box.start[axis] = first % size;
        box.shape.size[axis] = last % size - first % size + 1;
        if (box.shape.size[axis] < 1)
            return FAIL(problem, "the box's last element lies before its first along an axis");
        first /= size;
        last /= size;
    }
    int outer_axes;
    int64_t length = box_run_length(&box, &map->shape, &outer_axes);
    if (map_expect(map, box_elements(&box) / length - 1, problem) ||
        (map->visit_box && map->visit_box(map, &box, problem)))
        return -1;
    struct box at = box;
    do {
        if (map->visit(map, (struct flat_run){box_offset(&whole, at.start), length}, problem))
            return -1;
    } while (box_advance(&box, outer_axes, at.start));
    return 0;
}

static int take_entry(struct map_file *map, struct lexer *lexer, struct problem *problem)
{
    int64_t first, last;
    next_word(lexer);
    const char *rest = scan_number(lexer->word, &first);
    bool is_box = rest && first > 0 && rest[0] == ':';
    last = first;
    if (is_box || (rest && first > 0 && rest[0] == '.' && rest[1] == '.'))
        rest = scan_number(rest + (is_box ? 1 : 2), &last);
    if (!rest || *rest || last < first)
        return reject_word(lexer, "an index", problem);
    map->has_own_entries |= is_box || last > first;
    if (is_box)
        return take_box(map, first - 1, last - 1, problem);
    return first ? map->visit(map, (struct flat_run){first - 1, last - first + 1}, problem) : 0;
}

static int take_entries(struct map_file *map, struct lexer *lexer, int64_t count,
                        struct problem *problem)
{
    for (int64_t i = 0; i < count; i++) {
        if (take_entry(map, lexer, problem)) {
            problem_prefix(problem, "entry %" PRId64 " of %" PRId64 ": ", i + 1, count);
            return -1;
        }
    }
    return 0;
}

static int take_rank(struct map_file *map, struct lexer *lexer, int64_t rank,
                     struct problem *problem)
{
    int64_t stated, count, more;
    if (take_number(lexer, "the line 'RANK COUNT'", &stated, problem))
        return -1;
    if (!lexer->starts_line || stated != rank)
        return FAIL(problem, "expected its line '%" PRId64 " COUNT', and found '%s': %s", rank,
                    lexer->word,
                    rank ? "is the count of the rank before it wrong?" : "is ndims wrong?");
    if (take_number(lexer, "a number of entries", &count, problem) ||
        map_expect(map, count, problem) || take_entries(map, lexer, count, problem))
        return -1;
    map->position = lexer->buffer_at + lexer->used;
    next_word(lexer);
    if (*lexer->word && !lexer->starts_line)
        return FAIL(problem, "the line goes on with '%s' after the %" PRId64 " stated entries",
                    lexer->word, count);
    if (rank == map->ranks - 1 && word_as_number(lexer, &more))
        return FAIL(problem, "more numbers follow, though npes makes it the last rank");
    return lexer->unreadable.status == STATUS_OK ? 0 : -1;
}

static int read_rank(struct map_file *map, int64_t rank, struct problem *problem)
{
    seek(map->state, map->position);
    if (take_rank(map, map->state, rank, problem) == 0)
        return 0;
    problem_prefix(problem, "rank %" PRId64 ": ", rank);
    return blame_line(map->state, problem);
}

const struct map_format map_text = {.open = open_map, .read_rank = read_rank};
