#include "core/base/json_stream.h"

static void add_quoted(struct buffer *out, const char *text) {
    buffer_add(out, "\"", 1);
    while (*text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        buffer_add(out, text, plain);
        text += plain;
        if (*text == '"' || *text == '\\')
            buffer_format(out, "\\%c", *text++);
        else if (*text)
            buffer_format(out, "\\u%04x", *text++);
    }
    buffer_add(out, "\"", 1);
}

static void begin_value(struct buffer *out, const char *key) {
    if (out->count && array_last(out) != '[' && array_last(out) != '{')
        buffer_add(out, ",", 1);
    if (key) {
        add_quoted(out, key);
        buffer_add(out, ":", 1);
    }
}

void json_stream_open_root(struct buffer *out) {
    buffer_add(out, "{", 1);
}

void json_stream_open_object(struct buffer *out, const char *key) {
    begin_value(out, key);
    buffer_add(out, "{", 1);
}

void json_stream_close_object(struct buffer *out) {
    buffer_add(out, "}", 1);
}

void json_stream_open_list(struct buffer *out, const char *key) {
    begin_value(out, key);
    buffer_add(out, "[", 1);
}

void json_stream_close_list(struct buffer *out) {
    buffer_add(out, "]", 1);
}

void json_stream_text(struct buffer *out, const char *key, const char *text) {
    begin_value(out, key);
    add_quoted(out, text);
}

void json_stream_integer(struct buffer *out, const char *key, int64_t value) {
    begin_value(out, key);
    buffer_add_integer(out, value);
}

void json_stream_fraction(struct buffer *out, const char *key, double value) {
    begin_value(out, key);
    buffer_format(out, "%.15g", value);
}

void json_stream_flag(struct buffer *out, const char *key, bool value) {
    begin_value(out, key);
    buffer_add_text(out, value ? "true" : "false");
}
