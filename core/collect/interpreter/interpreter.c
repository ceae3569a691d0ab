#include "core/collect/interpreter/interpreter.h"

#include "core/base/text.h"
#include "core/model/interpreted.h"

static bool is_likely(const struct session *session, const struct mapping *mapping) {
    for (const struct interpreter_kind *const *kind = session->interpreters->kinds; *kind; kind++)
        if (mapping->path && (*kind)->is_likely_file(text_basename(mapping->path)))
            return true;
    return false;
}

static struct interpreter *open_interpreter(const struct session *session,
                                            const struct code_map *code,
                                            const struct mapping *mapping) {
    for (const struct interpreter_kind *const *kind = session->interpreters->kinds; *kind; kind++) {
        struct interpreter *found = (*kind)->open(code, mapping);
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

static module_id module_of(struct session *session, const struct interpreter *interpreter) {
    struct map *modules = &session->interpreters->modules;
    const struct binary *binary = interpreter->binary;
    module_id module = (module_id)map_get(modules, binary->number);
    /* A program that has the interpreter linked into it keeps its frames, which are also its own.
     */
    const char *file = text_basename(binary->path);
    file = interpreter->kind->is_likely_file(file) ? file : NULL;
    if (!module && (module = interpreted_add_module(session->model, interpreter->kind->name, file)))
        map_set(modules, binary->number, module);
    return module;
}

void interpreters_free(struct interpreters *interpreters) {
    map_free(&interpreters->modules);
    map_free(&interpreters->frames);
    free(interpreters->copier);
}

void interpreter_forget(struct process *process) {
    codes_free(&process->interpreter->codes);
    map_free(&process->interpreter->thread_states);
    map_free(&process->interpreter->confirmed_calls);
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
        if (!mapping->was_opened && is_likely(process->session, mapping)) {
            code_map_open(code, mapping);
            code_map_open(code, code->mappings.items); /* The program may hold its variables. */
        }
        if (!mapping->binary || mapping->binary->is_no_interpreter)
            continue;
        if (own->found && own->found->binary == mapping->binary &&
            own->found->bias == mapping->bias)
            break;
        struct interpreter *found = open_interpreter(process->session, code, mapping);
        if (!found)
            continue;
        interpreter_forget(process);
        own->found = found;
        if (found->refusal[0]) {
            model_notice(process->session->model, "%s", found->refusal);
        } else {
            own->serial = ++process->session->interpreters->serials;
            own->module = module_of(process->session, found);
        }
        break;
    }
    own->code_changes = code->changes;
}
