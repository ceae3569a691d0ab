#include "core/collect/state/session.h"

enum { MAX_HOST_NAMES = 32768 };

name_id session_name(struct session *session, const char *text) {
    struct names *names = &session->model->names;
    if (session->host_names.count >= MAX_HOST_NAMES) {
        model_notice(session->model,
                     "Past %d names of threads and locks, new ones are shown as [other].",
                     MAX_HOST_NAMES);
        return names_find(names, text) ?: NAME_OTHER;
    }
    name_id name = names_intern(names, text);
    map_set(&session->host_names, name, 1);
    return name;
}

void session_publish_settings(struct session *session) {
    const struct settings *settings = &session->settings;
    struct model *model = session->model;
    model->sampling = (struct sampling){
        settings->hz, settings->heap_rate,
        names_intern(&model->names, probes_spell(settings->probes & PROBES_FIRST).text),
        names_intern(&model->names, probes_spell(settings->probes & PROBES_LATER).text)};
}
