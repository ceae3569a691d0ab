#include "core/collect/interpreter/interpreter.h"

#include "core/base/text.h"

static bool is_likely(const struct session *session, const struct mapping *mapping) {
    for (const struct interpreter_kind *const *kind = session->interpreter_kinds; *kind; kind++)
        if (mapping->path && (*kind)->is_likely_file(text_basename(mapping->path)))
            return true;
    return false;
}

static struct interpreter *open_interpreter(const struct session *session,
                                            const struct mapping *mapping) {
    for (const struct interpreter_kind *const *kind = session->interpreter_kinds; *kind; kind++) {
        struct interpreter *found = (*kind)->open(&mapping->binary->file, mapping->bias);
        if (found) {
            found->kind = *kind;
            found->binary = mapping->binary;
            found->bias = mapping->bias;
            return found;
        }
    }
    mapping->binary->is_no_interpreter = true;
    return NULL;
}

void interpreter_forget(struct process *process) {
    free(process->interpreter->found);
    *process->interpreter = (struct interpreter_process){0};
}

/* An unloaded library may come back at another address, so the newest mapping counts. */
void interpreter_look(struct process *process) {
    struct interpreter_process *own = process->interpreter;
    struct code_map *code = &process->code;
    if (own->code_changes == code->changes)
        return;
    for (size_t i = code->mappings.count; i--;) {
        struct mapping *mapping = &code->mappings.items[i];
        if (!mapping->was_opened && is_likely(process->session, mapping))
            code_map_open(code, mapping);
        if (!mapping->binary || mapping->binary->is_no_interpreter)
            continue;
        if (own->found && own->found->binary == mapping->binary &&
            own->found->bias == mapping->bias)
            break;
        struct interpreter *found = open_interpreter(process->session, mapping);
        if (!found)
            continue;
        interpreter_forget(process);
        own->found = found;
        if (found->refusal[0])
            model_notice(process->session->model, "%s", found->refusal);
        break;
    }
    own->code_changes = code->changes;
}
