/* Growing strings and lists of strings. Both start zeroed. */
#ifndef KERNELS_BASE_TEXT_H
#define KERNELS_BASE_TEXT_H

#include "kernels/base/problem.h"

#include <stdarg.h>
#include <stddef.h>

struct text {
    char *data; /* NULL until something is added; read it with text_string */
    size_t length;
    size_t capacity;
};

void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(struct text *text, const char *format, va_list arguments);
/* Adds `separator` unless the text is empty: call it before each item of a list. */
void text_separate(struct text *text, const char *separator);
const char *text_string(const struct text *text);
/* Hands the string to the caller, who frees it, and leaves the text empty. */
char *text_take(struct text *text);
void text_clear(struct text *text);
void text_free(struct text *text);

/* Owns its items. A NULL follows the last one, so a list that is not empty serves as an argv. */
struct strings {
    char **items;
    size_t count;
};

void strings_add(struct strings *list, const char *string);
void strings_printf(struct strings *list, const char *format, ...) PRINTF_LIKE(2);
void strings_add_once(struct strings *list, const char *string);
void strings_extend(struct strings *list, const struct strings *more);
/* Adds the pieces of `string` between separators, empty ones too. */
void strings_split(struct strings *list, const char *string, char separator);
bool strings_contain(const struct strings *list, const char *string);
void strings_sort(struct strings *list);
/* The caller frees the result. */
char *strings_join(const struct strings *list, const char *separator);
void strings_free(struct strings *list);

bool equal(const char *a, const char *b);
bool starts_with(const char *string, const char *prefix);
/* `prefixes` ends with NULL. */
bool starts_with_any(const char *string, const char *const *prefixes);
/* Cuts white space off both ends, in place, and returns the new start. */
char *trim(char *string);
/* Adds `word` so that a POSIX shell reads it back as one literal word. */
void text_add_shell_word(struct text *text, const char *word);

#endif
