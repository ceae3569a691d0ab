#include "core/base/json.h"

#include <inttypes.h>
#include <stdio.h>

static void *allocate(size_t size) {
    return memory_resize(NULL, size, 1);
}

/* With plain malloc, cJSON would silently leave out what it has no memory for. */
__attribute__((constructor)) static void use_checked_allocation(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});
}

void json_add_integer(cJSON *object, const char *key, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    cJSON_AddRawToObject(object, key, digits);
}

cJSON *json_append_object(cJSON *list) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(list, object);
    return object;
}

void json_print_and_delete(cJSON *item, struct buffer *out) {
    char *text = cJSON_PrintUnformatted(item);
    buffer_add_text(out, text);
    cJSON_free(text);
    cJSON_Delete(item);
}
