/* Copies stacks and tags from models into an import, with their lines and modules. Equal frames
 * from different models become one. */
#pragma once

#include "core/formats/import.h"

struct copier {
    struct import import;
    const struct model *source;
    struct map copied_frames;   /* From the source's ids to the copies'. */
    struct map modules, frames; /* By content. */
};

/* Starts on a model, and copies its modules in their order. */
void copier_turn_to(struct copier *copier, const struct model *source);
name_id copier_name(struct copier *copier, name_id name);
stack_id copier_stack(struct copier *copier, stack_id stack);
tags_id copier_tags(struct copier *copier, tags_id tags);
void copier_free(struct copier *copier);
