#include "bench/case/protocol/profile.h"

#include "kernels/base/memory.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const activity_names[ACTIVITY_COUNT] = {
    "system calls", "locks", "waiting", "exchange", "codec", "metadata", "library", "sync"};

#define FIELD(name) #name, offsetof(struct profile, name), sizeof((struct profile){0}.name)

static const struct profile_field {
    const char *key;
    size_t offset, bytes;
    enum { NUMBERS, TEXT } kind;
} fields[] = {
    {FIELD(seconds), NUMBERS},         {FIELD(spent), NUMBERS},
    {FIELD(blamed), NUMBERS},          {FIELD(calls), NUMBERS},
    {FIELD(call_bytes), NUMBERS},      {FIELD(call_s), NUMBERS},
    {FIELD(writes), NUMBERS},          {FIELD(locks), NUMBERS},
    {FIELD(jumps), NUMBERS},           {FIELD(misaligned), NUMBERS},
    {FIELD(misaligned_s), NUMBERS},    {FIELD(block_bytes), NUMBERS},
    {FIELD(most_rank_bytes), NUMBERS}, {FIELD(busiest_rank), NUMBERS},
    {FIELD(busiest_s), NUMBERS},       {FIELD(peer_s), NUMBERS},
    {FIELD(busiest_host), TEXT},       {FIELD(function), TEXT},
    {FIELD(function_share), NUMBERS},  {FIELD(timeline), TEXT},
    {FIELD(timeline_ranks), NUMBERS},  {FIELD(stragglers), NUMBERS},
};

struct node *profile_to_node(const struct profile *profile)
{
    struct node *node = node_new(NODE_MAP);
    for (const struct profile_field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const void *value = (const char *)profile + field->offset;
        struct text numbers = {0};
        for (size_t i = 0; field->kind == NUMBERS && i < field->bytes / sizeof(double); i++)
            text_printf(&numbers, "%s%.9g", i ? " " : "", ((const double *)value)[i]);
        node_add(node, field->key, node_scalar(field->kind == TEXT ? value : numbers.data));
        text_free(&numbers);
    }
    return node;
}

bool profile_from_node(const struct node *node, struct profile *profile)
{
    for (const struct profile_field *field = fields; field < fields + COUNT_OF(fields); field++) {
        void *value = (char *)profile + field->offset;
        const char *text = node_text(node, field->key);
        if (!text)
            return false;
        if (field->kind == TEXT)
            snprintf(value, field->bytes, "%s", text);
        for (size_t i = 0; field->kind == NUMBERS && i < field->bytes / sizeof(double); i++) {
            char *end;
            double number = ((double *)value)[i] = strtod(text, &end);
            if (end == text || !isfinite(number))
                return false;
            text = end;
        }
    }
    return profile->seconds > 0;
}

void profile_send(const struct profile *profile)
{
    struct node *node = profile_to_node(profile);
    struct outgoing event;
    event_start(&event, "profile");
    for (size_t i = 0; i < node->count; i++)
        event_text(&event, node->children[i]->key, node->children[i]->text);
    event_send(&event);
    node_free(node);
}

struct node *profile_node_of_event(const struct event *event)
{
    struct node *node = node_new(NODE_MAP);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        node_add(node, fields[i].key, node_scalar(event_get(event, fields[i].key)));
    return node;
}
