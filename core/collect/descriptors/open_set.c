#include "core/collect/descriptors/open_set.h"

static void count(struct session *session, struct opener opener, tags_id tags, int64_t change) {
    sink_add(session, (struct sample){.task = opener.task,
                                      .stack = opener.stack ?: sink_no_stack(session),
                                      .track = TRACK_FDS,
                                      .tags = tags ?: model_tag(session->model, TAG_ON, ON_UNKNOWN),
                                      .count = change});
}

struct descriptor *open_set_find(const struct open_set *set, int fd) {
    uint64_t position = map_get(&set->positions, (uint32_t)fd);
    return position ? &set->all.items[position - 1] : NULL;
}

struct descriptor *open_set_add(struct open_set *set, struct session *session, int fd,
                                struct opener opener) {
    open_set_remove(set, session, fd);
    array_push(&set->all, (struct descriptor){fd, opener, .needs_look = true});
    map_set(&set->positions, (uint32_t)fd, set->all.count);
    set->needing_look++;
    count(session, opener, TAGS_NONE, 1);
    return &array_last(&set->all);
}

void open_set_remove(struct open_set *set, struct session *session, int fd) {
    struct descriptor *descriptor = open_set_find(set, fd);
    if (!descriptor)
        return;
    count(session, descriptor->opener, descriptor->tags, -1);
    set->needing_look -= descriptor->needs_look;
    *descriptor = set->all.items[--set->all.count];
    map_set(&set->positions, (uint32_t)descriptor->fd, (size_t)(descriptor - set->all.items) + 1);
    map_remove(&set->positions, (uint32_t)fd);
}

void open_set_change(struct session *session, struct descriptor *descriptor, struct opener opener,
                     tags_id tags) {
    if (tags == descriptor->tags && opener.stack == descriptor->opener.stack &&
        task_compare(&opener.task, &descriptor->opener.task) == 0)
        return;
    count(session, descriptor->opener, descriptor->tags, -1);
    count(session, opener, tags, 1);
    descriptor->opener = opener;
    descriptor->tags = tags;
}

void open_set_mark(struct open_set *set, struct descriptor *descriptor, bool needs_look) {
    set->needing_look = set->needing_look - descriptor->needs_look + needs_look;
    descriptor->needs_look = needs_look;
}

void open_set_count_unlisted(struct open_set *set, struct process *process, int64_t unlisted) {
    if (!set->unlisted)
        set->unlisted_task = thread_task(process, NULL);
    if (unlisted != set->unlisted)
        count(process->session, (struct opener){set->unlisted_task}, TAGS_NONE,
              unlisted - set->unlisted);
    set->unlisted = unlisted;
}

void open_set_release(struct open_set *set, struct process *process) {
    open_set_count_unlisted(set, process, 0);
    array_each (descriptor, &set->all)
        count(process->session, descriptor->opener, descriptor->tags, -1);
    array_free(&set->all);
    map_free(&set->positions);
    *set = (struct open_set){0};
}
