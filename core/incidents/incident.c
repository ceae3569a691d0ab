#include "core/incidents/incident.h"

#include "core/analysis/time_range.h"
#include "core/base/numbers.h"
#include "core/findings/telling.h"
#include "core/formats/recording.h"
#include "core/incidents/folder.h"

#include <stdio.h>

enum {
    /* What came just before a long growth shows what started it. */
    LEAD_MS = 60 * 1000,
    /* One that had to wait for the disk still ends near its own time. */
    LATEST_END_MS = 30 * 1000,
    END_STEP_MS = 1000,
};

bool incident_same_trouble(const struct finding *known, const struct finding *found) {
    if (finding_key(known) == finding_key(found))
        return true;
    /* A lock that was only busy before has now stopped the program. A busy machine is no fault of
     * the function that it happens to delay. */
    if (found->kind == FINDING_DEADLOCK || known->kind == FINDING_STARVED ||
        finding_is_of_levels(known) != finding_is_of_levels(found))
        return false;
    if (known->target && found->target)
        return known->target == found->target;
    return known->place.line.function && known->place.line.function == found->place.line.function;
}

void incident_add_problem(struct incident *incident, const struct finding *problem) {
    size_t count = incident->problem_count, length = strlen(incident->kind);
    if (count == INCIDENT_MAX_PROBLEMS)
        return;
    bool is_new_kind = true;
    for (size_t i = 0; i < count; i++)
        is_new_kind &= incident->problems[i].kind != problem->kind;
    if (is_new_kind)
        snprintf(incident->kind + length, sizeof incident->kind - length, "%s%s", count ? "-" : "",
                 finding_kind_name(problem->kind));
    error_set(&incident->reason, count ? "Several problems began." : "A problem began.");
    incident->at = MAX(incident->at, problem->range.to);
    incident->since = count ? MIN(incident->since, problem->range.from) : problem->range.from;
    incident->problems[incident->problem_count++] = *problem;
}

bool incident_is_symptom(const struct finding *problem, const finding_list *beside) {
    array_each (other, beside)
        if (problem->kind == FINDING_STARVED && other->kind != FINDING_STARVED &&
            other->is_problem && other->is_open)
            return true;
    return false;
}

/* Returns the problem as the findings have it, perhaps of another kind; or NULL. */
static const struct finding *find_shown(const struct findings *findings,
                                        const struct finding *problem) {
    array_each (finding, &findings->list)
        if (finding->is_problem && incident_same_trouble(finding, problem) &&
            !incident_is_symptom(finding, &findings->list))
            return finding;
    return NULL;
}

/* Judges as `why` will, and returns the incident with only the problems that this shows. `why` cuts
 * time into stretches from the end, so a brief problem may fall in two; an earlier end then gives
 * the stretch that showed it. Growth that has stopped was none. */
static struct incident crop_and_judge(const struct incident *incident, struct model *model,
                                      struct findings *findings) {
    struct range range = {MIN(incident->at - INCIDENT_BEFORE_MS, incident->since - LEAD_MS),
                          MIN(incident->at + LATEST_END_MS, history_end(&model->history))};
    for (;; range.to = MAX(range.to - END_STEP_MS, incident->at)) {
        if (range.to < history_end(&model->history))
            model->end_reason = NAME_NONE;
        history_crop(&model->history, range, &model->catalog);
        findings_update(findings, &(struct findings_query){model, RANGE_ALL});
        if (!incident->problem_count)
            return *incident;
        struct incident shown = {0};
        bool may_be_split = false;
        for (size_t i = 0; i < incident->problem_count; i++) {
            struct finding problem = incident->problems[i];
            const struct finding *found = find_shown(findings, &problem);
            may_be_split |= !finding_is_of_levels(&problem) && problem.kind != FINDING_STARVED;
            if (found) {
                problem.kind = found->kind;
                incident_add_problem(&shown, &problem);
            }
        }
        if (shown.problem_count || !may_be_split || range.to <= incident->at)
            return shown;
    }
}

static void tell(const struct incident *incident, const struct findings *findings,
                 const char *recording, struct buffer *out) {
    const struct model *model = findings->query.model;
    int64_t time = model_clock_time(model, incident->at);
    buffer_format(out, "%s %s, %s (pid %d)\n%s\n\n", clock_time_date(time).text,
                  clock_time_of_day(time, CLOCK_SECONDS).text,
                  model_text(model, model->host.command), model->host.pid,
                  incident->reason.message);
    if (range_length(findings->covered) < FINDINGS_LEAST_MS) {
        buffer_add_text(out, "Under a second of it was seen, which is too little to judge.\n");
    } else {
        buffer_add_text(out, "What proftop why says of the recording:\n\n");
        const char *const words[] = {recording, NULL};
        findings_write_text(
            findings, &(struct findings_source){words, true, true, .follows_event = true}, out);
    }
}

struct incident_outcome incident_save(const struct incident *incident, struct model *model,
                                      const char *folder) {
    struct findings findings = {0};
    struct incident_outcome outcome = {0};
    struct incident shown = crop_and_judge(incident, model, &findings);
    if (*shown.kind) {
        struct buffer path = {0}, recording = {0}, text = {0};
        folder_name_recording(folder, model_clock_time(model, shown.at), shown.kind,
                              model->host.pid, &path);
        recording_write_whole(model, &recording);
        tell(&shown, &findings, path.items, &text);
        outcome.is_saved =
            folder_store(folder, FOLDER_BOUNDS, path.items, &recording, &text, &outcome.failure);
        array_free(&path);
        array_free(&recording);
        array_free(&text);
    }
    for (size_t i = 0; outcome.is_saved && i < incident->problem_count; i++)
        outcome.shows[i] = find_shown(&findings, &incident->problems[i]);
    findings_free(&findings);
    return outcome;
}
