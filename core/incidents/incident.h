/* Something that is worth a recording, and the saving of it. */
#pragma once

#include "core/base/error.h"
#include "core/findings/finding.h"

enum { INCIDENT_BEFORE_MS = 5 * 60 * 1000, INCIDENT_AFTER_MS = 3000, INCIDENT_MAX_PROBLEMS = 4 };

struct incident {
    char kind[64];                                  /* For the file's name. */
    struct error reason;                            /* A sentence. */
    int64_t at, since;                              /* When it was clear, and when it began. */
    struct finding problems[INCIDENT_MAX_PROBLEMS]; /* None for a crash or a condition. */
    size_t problem_count;
};

typedef ARRAY(struct incident) incident_list;

struct incident_outcome {
    bool is_saved;
    bool shows[INCIDENT_MAX_PROBLEMS]; /* Which of its problems the saved recording has. */
    struct error failure;              /* Empty too where it would have shown none of them. */
};

/* Whether it is of something that piles up, rather than of lost time. */
static inline bool finding_is_of_levels(const struct finding *finding) {
    return finding->kind == FINDING_LEAK || finding->kind == FINDING_RETAINED ||
           finding->kind == FINDING_DESCRIPTORS || finding->kind == FINDING_THREADS;
}

/* Whether two findings, perhaps of different times and kinds, tell of one trouble. */
bool incident_same_trouble(const struct finding *known, const struct finding *found);

/* A busy machine starves every program, so beside another problem that is only a symptom. */
bool incident_is_symptom(const struct finding *problem, const finding_list *beside);

/* Sets the kind, the reason and the times from the problems. It keeps only the first few. */
void incident_add_problem(struct incident *incident, const struct finding *problem);

/* Crops the model's history to the incident, and writes that and its findings. It waits for the
 * disk. */
struct incident_outcome incident_save(const struct incident *incident, struct model *model,
                                      const char *folder);
