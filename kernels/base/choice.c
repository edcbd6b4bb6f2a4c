#include "kernels/base/choice.h"

#include "kernels/base/checked.h"
#include "kernels/base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_WORD = 48 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static int64_t edit_distance(const char *a, const char *b)
{
    int64_t rows = (int64_t)strlen(a), columns = (int64_t)strlen(b);
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return LONGEST_WORD;
    int64_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int64_t i = 0; i <= rows; i++) {
        for (int64_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = size_min(size_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                  cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = size_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *closest_name(const char *word, const char *const *names)
{
    for (size_t i = 0; names[i]; i++)
        if (strcasecmp(word, names[i]) == 0)
            return names[i];
    size_t length = strlen(word);
    const char *closest = NULL;
    /* Two edits turn a short word into almost any other. */
    int64_t allowed = length <= 4 ? 1 : length <= 7 ? 2 : 3, least = allowed + 1;
    for (; *names; names++) {
        int64_t distance = edit_distance(word, *names);
        if (length >= 3 && strncasecmp(word, *names, length) == 0)
            distance = size_min(distance, size_min(allowed, 2));
        if (distance < least && distance < (int64_t)length) {
            least = distance;
            closest = *names;
        }
    }
    return closest;
}

int choose(const char *what, const char *word, const char *const *names, struct problem *problem)
{
    for (int i = 0; names[i]; i++)
        if (strcasecmp(word, names[i]) == 0)
            return i;
    struct text hint = {0};
    const char *closest = closest_name(word, names);
    if (closest)
        text_printf(&hint, "; did you mean '%s'?", closest);
    text_add(&hint, closest ? " Accepted: " : ". Accepted: ");
    for (int i = 0; names[i]; i++)
        text_printf(&hint, "%s%s", i ? ", " : "", names[i]);
    problem_set(problem, STATUS_ERROR, "unknown %s '%.100s'%s", what, word, text_string(&hint));
    text_free(&hint);
    return -1;
}
