/* Python makes its locks, conditions, queues and joins of semaphores. Only the stack tells which.
 */
#pragma once

#include "core/collect/interpreter/threading.h"

struct interpreter_wait python_explain_semaphore(const struct model *model, stack_id stack);
