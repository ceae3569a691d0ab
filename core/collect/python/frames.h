/* CPython's frames and code objects: what to copy of them, and what a copy means. */
#pragma once

#include "core/collect/python/runtime.h"

struct chain_plan python_plan(const struct python *python);

/* See struct interpreter_kind. */
bool python_describe_code(const struct interpreter *interpreter, const struct chain_code *code,
                          const uint8_t *parts, struct code_description *description);
bool python_is_return(const struct interpreter *interpreter, uint8_t opcode);

/* Adds the entries of a co_linetable, which may be cut short. */
void python_decode_lines(const uint8_t *table, size_t size, uint32_t first_line, code_lines *lines);
