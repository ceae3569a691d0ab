#include "core/analysis/runtime_frames.h"

#include "core/base/text.h"
#include "core/model/interpreted.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

const char *frame_module_name(const struct model *model, frame_id frame) {
    module_id module = model->frames.all.items[frame].module;
    return text_basename(model_text(model, model->frames.modules.items[module].path));
}

/* What follows the first prefix that the text has; NULL where it has none. */
static const char *after_any(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (*text == **prefixes && text_starts_with(text, *prefixes))
            return text + strlen(*prefixes);
    return NULL;
}

static bool has_word(const char *words, const char *word, size_t length) {
    for (const char *at = words; length && (at = memmem(at, strlen(at), word, length)); at++)
        if (at > words && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool is_runtime_library(const char *name) {
    return after_any(name, LIST("libc.so", "libc-2.", "libpthread", "libm.so", "libm-2.",
                                "libdl.so", "librt.so", "ld-linux", "ld-2.", "ld-musl", "[vdso]",
                                "libstdc++", "libc++", "libgcc_s", "libstd-", "libproftop.so"));
}

static bool is_runtime_source(const char *path) {
    return after_any(path, LIST("/rustc/", "/usr/src/rustc-", "/rust/deps/", "library/std/",
                                "library/core/", "library/alloc/")) ||
           strstr(path, "/include/c++/");
}

static bool is_python_library(const char *path) {
    return text_starts_with(path, "<frozen ") ||
           ((strstr(path, "/lib/python3") || strstr(path, "/lib64/python3")) &&
            !strstr(path, "-packages/"));
}

/* "core" and "alloc" are likely names for a C++ program's own namespaces, so the module counts. */
static bool is_standard_path(const char *path) {
    static const char modules[] =
        " alloc array borrow boxed cell char clone cmp collections convert core_arch default error "
        "f32 f64 ffi fmt future hash hint intrinsics iter marker mem num ops option panic "
        "panicking "
        "pin ptr raw_vec rc result slice str string sync task time unicode vec ";
    const char *module = after_any(path, LIST("core::", "alloc::"));
    return module ? has_word(modules, module, strcspn(module, ":"))
                  : after_any(path, LIST("std::", "__gnu_cxx::", "__cxxabiv1::", "hashbrown::")) !=
                        NULL;
}

/* "<Type as Trait>::method" is the program's if either of the two is. */
static bool is_standard_impl(const char *name) {
    const char *type = name, *trait = NULL;
    for (const char *next;
         (next = after_any(type, LIST("<", "&", "mut ", "dyn ", "*const ", "*")));)
        type = next;
    int depth = 0;
    for (const char *at = name; *at && !trait && (depth || at == name); at++) {
        depth += (*at == '<') - (*at == '>' && at[-1] != '-');
        trait = depth == 1 ? after_any(at, LIST(" as ")) : NULL;
    }
    bool has_path = type[strcspn(type, ":<>[( ")] == ':';
    return trait ? is_standard_path(trait) && (!has_path || is_standard_path(type))
                 : is_standard_path(type);
}

static bool is_runtime_name(const char *name) {
    if (*name == '<')
        return is_standard_impl(name);
    /* Other profilers put the return type first. */
    name = after_any(name, LIST("void ", "bool ", "int ", "auto ")) ?: name;
    return is_standard_path(name) || strcmp(name, "_start") == 0 ||
           after_any(name,
                     LIST("__libc_", "__GI_", "_IO_", "_dl_", "__pthread_", "__futex_", "__lll_",
                          "__cxa_", "__gthread_", "_Unwind_", "__rust", "__rdl_", "operator new",
                          "operator delete", "execute_native_thread_routine"));
}

/* For a static program, or a file that names no libraries. */
static bool is_libc_name(const char *name) {
    static const char names[] =
        " clone clone3 malloc calloc realloc free cfree sysmalloc malloc_consolidate tcache_get "
        "tcache_put unlink_chunk memcpy memmove memset memcmp strlen strcmp qsort qsort_r "
        "msort_with_tmp printf fprintf snprintf vfprintf vsnprintf fwrite fread fflush puts read "
        "write poll ppoll select epoll_wait epoll_pwait accept accept4 recv send sleep usleep "
        "nanosleep clock_nanosleep clock_gettime syscall futex_wait sem_wait ";
    return after_any(name, LIST("__", "pthread_", "_int_")) || has_word(names, name, strlen(name));
}

line_set frame_runtime_lines(const struct model *model, frame_id frame) {
    const char *module = frame_module_name(model, frame);
    if (is_runtime_library(module))
        return UINT64_MAX;
    if (frame_is_interpreted(model, frame))
        return is_python_library(model_text(model, frames_lines(&model->frames, frame)->file));
    line_set runtime = 0;
    for (size_t i = 0; i < model->frames.all.items[frame].line_count; i++) {
        const struct source_line *line = frames_lines(&model->frames, frame) + i;
        const char *name = model_text(model, line->function);
        if (is_runtime_source(model_text(model, line->file)) || is_runtime_name(name) ||
            (!line->file && (is_runtime_library(name) || is_libc_name(name))))
            runtime |= UINT64_C(1) << i;
    }
    return runtime;
}
