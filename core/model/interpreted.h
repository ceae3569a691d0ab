/* Frames of interpreted functions. They belong to a module that is no file, and whose path names
 * the language and its interpreter: "[Python in libpython3.12.so]". So any file that keeps modules
 * still tells which native frames are only the interpreter's. */
#pragma once

#include "core/model/model.h"

/* `interpreter` is a base name; NULL where it is part of a program, and has no file of its own. */
module_id interpreted_add_module(struct model *model, const char *language,
                                 const char *interpreter);
bool frame_is_interpreted(const struct model *model, frame_id frame);
/* As stacks_frames. A stack that has interpreted frames goes without the interpreter's own. */
size_t interpreted_stack_frames(const struct model *model, stack_id stack, frame_id *frames);
