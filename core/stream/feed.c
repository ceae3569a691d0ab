#include "core/stream/feed.h"

#include "core/base/numbers.h"
#include "core/stream/messages.h"

enum {
    DEFINITIONS_PER_LINE = 2048,
    /* A reader may fall a minute behind, or this many bytes, before it must start afresh. */
    MAX_QUEUED_TICKS = 240,
    MAX_QUEUED_BYTES = 16 << 20,
};

static void queue_history(struct feed *feed, struct range range) {
    struct history copy;
    history_init(&copy, SIZE_MAX);
    array_each (slice, &feed->model->history.slices)
        history_append(&copy, slice_retain(*slice));
    history_crop(&copy, range, &feed->model->catalog);
    array_each (slice, &copy.slices)
        array_push(&feed->queue, slice_retain(*slice));
    history_clear(&copy);
    feed->past = feed->queue.count;
    feed->said_live = false;
}

void feed_open(struct feed *feed, const struct model *model, struct range range) {
    *feed = (struct feed){
        .model = model,
        .sent = {.names = NAME_OTHER + 1,
                 .modules = 1,
                 .frames = FRAME_OTHER + 1,
                 .stacks = STACK_OTHER + 1,
                 .tags = TAGS_NONE + 1,
                 .refined = model->frames.refined.count,
                 .sampling.hz = -1},
    };
    queue_history(feed, range);
}

void feed_close(struct feed *feed) {
    for (size_t i = feed->next; i < feed->queue.count; i++)
        slice_release(feed->queue.items[i]);
    array_free(&feed->queue);
    feed->next = feed->past = feed->live_bytes = 0;
}

void feed_abandon(struct feed *feed) {
    feed_close(feed);
    feed->must_restart = true;
}

void feed_push(struct feed *feed, struct slice *slice) {
    if (feed->must_restart)
        return;
    /* Sending the history may take long on a slow link, so queued ticks count as lag only once it
     * has been sent. */
    size_t behind = feed->next >= feed->past ? feed->queue.count - feed->next : 0;
    if (behind > MAX_QUEUED_TICKS || feed->live_bytes > MAX_QUEUED_BYTES) {
        feed_abandon(feed);
        return;
    }
    array_push(&feed->queue, slice_retain(slice));
    feed->live_bytes += slice->size;
}

/* Takes the next chunk of a table that has `total` items: sets `first`, and returns how many. */
static size_t take_chunk(size_t *sent, size_t total, size_t *first) {
    *first = *sent;
    *sent += MIN(total - *sent, DEFINITIONS_PER_LINE);
    return *sent - *first;
}

static bool next_table_chunk(struct feed *feed, struct buffer *out) {
    const struct model *model = feed->model;
    size_t first, count;
    if ((count = take_chunk(&feed->sent.names, model->names.texts.count, &first)))
        message_names(out, model, first, count);
    else if (feed->sent.modules < model->frames.modules.count)
        message_module(out, model, (module_id)feed->sent.modules++);
    else if ((count = take_chunk(&feed->sent.frames, model->frames.all.count, &first)))
        message_frames(out, model, NULL, first, count);
    else if ((count = take_chunk(&feed->sent.refined, model->frames.refined.count, &first)))
        message_frames(out, model, model->frames.refined.items, first, count);
    else if ((count = take_chunk(&feed->sent.stacks, model->stacks.links.count, &first)))
        message_stacks(out, model, first, count);
    else if ((count = take_chunk(&feed->sent.tags, model->tags.ends.count, &first)))
        message_tags(out, model, first, count);
    else
        return false;
    return true;
}

static bool next_description(struct feed *feed, struct buffer *out) {
    const struct model *model = feed->model;
    const struct sampling *sampling = &model->sampling, *sent = &feed->sent.sampling;
    for (size_t id = 0; id < SERIES_MAX; id++)
        if (model->catalog.series[id].name && !feed->sent.series[id]) {
            feed->sent.series[id] = true;
            message_series(out, model, (series_id)id);
            return true;
        }
    if (feed->sent.profiles < model->catalog.profiles.count) {
        message_profile(out, model, &model->catalog.profiles.items[feed->sent.profiles++]);
    } else if (!feed->sent.host || feed->sent.host_name != model->host.name) {
        feed->sent.host = true;
        feed->sent.host_name = model->host.name;
        message_host(out, model);
    } else if (sampling->later_probes != sent->later_probes) {
        feed->sent.sampling.later_probes = sampling->later_probes;
        message_simple(out, "later_probes", "probes", model_text(model, sampling->later_probes));
    } else if (sampling->hz != sent->hz || sampling->heap_rate != sent->heap_rate ||
               sampling->probes != sent->probes) {
        feed->sent.sampling = *sampling;
        message_sampling(out, model);
    } else if (feed->sent.sampler != model->sampler) {
        feed->sent.sampler = model->sampler;
        message_simple(out, "sampler", "name", model_text(model, model->sampler));
    } else if (feed->sent.notices < model->notices.count) {
        message_simple(out, "notice", "text",
                       model_text(model, model->notices.items[feed->sent.notices++]));
    } else {
        return false;
    }
    return true;
}

static void send_slice(struct feed *feed, struct buffer *out) {
    struct slice *slice = feed->queue.items[feed->next];
    if (feed->next++ < feed->past) {
        message_packed(out, "past", slice);
    } else {
        message_tick(out, feed->model, slice);
        feed->live_bytes -= slice->size;
    }
    slice_release(slice);
    if (feed->next >= feed->past && feed->next * 2 >= feed->queue.count) {
        array_remove(&feed->queue, 0, feed->next);
        feed->next = feed->past = 0;
    }
}

bool feed_next(struct feed *feed, struct buffer *out) {
    if (feed->said_end)
        return false;
    if (!feed->greeted) {
        feed->greeted = true;
        message_hello(out, feed->model);
    } else if (next_table_chunk(feed, out) || next_description(feed, out)) {
        return true;
    } else if (feed->must_restart) {
        feed->must_restart = false;
        queue_history(feed, RANGE_ALL);
        message_simple(out, "restart", NULL, NULL);
    } else if (!feed->said_live && feed->next >= feed->past) {
        feed->said_live = true;
        message_simple(out, "live", NULL, NULL);
    } else if (feed->next < feed->queue.count) {
        send_slice(feed, out);
    } else if (feed->syncs_owed) {
        feed->syncs_owed--;
        message_simple(out, "synced", NULL, NULL);
    } else if (feed->is_closing) {
        feed->said_end = true;
        message_end(out, feed->model);
    } else {
        return false;
    }
    return true;
}
