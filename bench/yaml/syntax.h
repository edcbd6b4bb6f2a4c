/* libyaml's events, with its errors put in the terms of someone who edits the file. */
#ifndef BENCH_YAML_SYNTAX_H
#define BENCH_YAML_SYNTAX_H

#include "kernels/base/text.h"

#include <yaml.h>

struct syntax {
    const char *origin;
    const unsigned char *bytes;
    size_t length;
    yaml_encoding_t encoding;
    yaml_parser_t parser;
    yaml_event_t event; /* the latest */
    int line;           /* of the event */
};

/* Call syntax_close even when this fails. */
int syntax_open(struct syntax *syntax, const char *origin, const char *bytes, size_t length,
                struct problem *problem);
int syntax_next(struct syntax *syntax, struct problem *problem);
void syntax_close(struct syntax *syntax);

#define COLON_ADVICE ". Write 'key: value', with a space after the colon"

/* The length of the UTF-8 character at `text`, or 0 where the bytes are none. */
size_t utf8_length(const char *text);

#endif
