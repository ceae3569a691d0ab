/* Writes the stream's messages, each as one line. docs/formats.md describes them. */
#pragma once

#include "core/base/buffer.h"
#include "core/model/model.h"

void message_end(struct buffer *out, const struct model *model);
void message_hello(struct buffer *out, const struct model *model);
void message_host(struct buffer *out, const struct model *model);
void message_sampling(struct buffer *out, const struct model *model);
void message_names(struct buffer *out, const struct model *model, size_t first, size_t count);
void message_module(struct buffer *out, const struct model *model, module_id id);
/* `ids` lists the frames; without it they are those from `first` on. */
void message_frames(struct buffer *out, const struct model *model, const frame_id *ids,
                    size_t first, size_t count);
void message_stacks(struct buffer *out, const struct model *model, size_t first, size_t count);
void message_tags(struct buffer *out, const struct model *model, size_t first, size_t count);
void message_profile(struct buffer *out, const struct model *model, const struct profile *profile);
void message_series(struct buffer *out, const struct model *model, series_id id);
void message_packed(struct buffer *out, const char *type, const struct slice *slice);
void message_tick(struct buffer *out, const struct model *model, const struct slice *slice);
/* A message with at most one field; `key` may be NULL. */
void message_simple(struct buffer *out, const char *type, const char *key, const char *text);
