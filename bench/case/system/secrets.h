/* Passwords, tokens and keys, known by their names. Results get a mask in place of the value, and
 * only a process that bench starts gets the value back. All results are interned. */
#ifndef BENCH_CASE_SYSTEM_SECRETS_H
#define BENCH_CASE_SYSTEM_SECRETS_H

#include "bench/case/yaml/document.h"

/* `name` may end in =value. */
bool is_secret_name(const char *name);
bool is_secret_mask(const char *value);

/* Turns a secret's NAME=value into NAME=(hidden), and a further value of that name into
 * NAME=(hidden-2), so that cases stay apart. Returns any other word as it is. */
const char *secret_hide(const char *word);
/* Where another process, or a job script, finds the value of such a word: NAME, or NAME_2. */
const char *secret_variable(const char *word);
/* Undoes secret_hide. NULL if the value is not known. */
const char *secret_reveal(const char *word, struct problem *problem);
/* Hides or reveals each word of a command, where a value may also be the word after --token. Fails
 * for a mask whose value is not known. */
int secrets_convert_words(const struct strings *words, bool hide, struct strings *converted,
                          struct problem *problem);

/* Masks for good whatever looks like a secret, and the values that this process knows to be one.
 * Returns `text` itself if there is none. */
const char *secrets_mask(const char *text);
/* The same for a command, where the value may be the word after --password. */
void secrets_mask_words(const struct strings *words, struct strings *masked);
/* Those words, as a line for a shell. */
const char *secrets_mask_command(const struct strings *command);
/* The same for the command and the variables of a run.yaml, which an earlier release left plain. */
void secrets_mask_manifest(struct node *manifest);

#endif
