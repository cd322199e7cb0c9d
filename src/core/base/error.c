#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LARGEST_STRUCT = 1 << 16
};

static GBTI_THREAD_LOCAL gbt_error last_error;
static GBTI_THREAD_LOCAL char last_message[GBTI_MESSAGE_SIZE];

const gbt_error *gbt_last_error(void) {
    last_error.message = last_message;
    return &last_error;
}

gbt_status gbt_set_last_error(gbt_status status, const char *message) {
    char copy[GBTI_MESSAGE_SIZE];
    gbti_copy_text(copy, sizeof copy, message ? message : gbt_status_name(status));
    return GBTI_FAIL(status, "%s", copy);
}

void gbti_error_set(gbt_status status, gbt_api api, int64_t driver_code, const char *format, ...) {
    last_error = (gbt_error){
        .status = status, .api = api, .driver_code = driver_code, .resource = 0, .message = last_message};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_message, sizeof last_message, format, arguments);
    va_end(arguments);
    if (driver_code && !gbti_os_has_handle_left()) /* No driver has an error code for this cause. */
        gbti_error_append(", and the process has no file descriptor left");
}

void gbti_error_prefix(const char *format, ...) {
    char rest[GBTI_MESSAGE_SIZE];
    memcpy(rest, last_message, sizeof rest);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_message, sizeof last_message, format, arguments);
    va_end(arguments);
    gbti_error_append("%s", rest);
}

void gbti_error_append(const char *format, ...) {
    size_t length = strlen(last_message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_message + length, sizeof last_message - length, format, arguments);
    va_end(arguments);
}

gbt_status gbti_error_restate(gbt_status status) {
    return last_error.status = status;
}

void gbti_error_set_resource(gbt_resource resource) {
    last_error.resource = resource;
}

void gbti_error_save(gbti_saved_error *saved) {
    saved->error = last_error;
    memcpy(saved->message, last_message, sizeof last_message);
}

void gbti_error_restore(const gbti_saved_error *saved) {
    last_error = saved->error;
    memcpy(last_message, saved->message, sizeof last_message);
}

static gbt_status read_struct_size(const void *desc, size_t least, const char *type, uint32_t *size) {
    memcpy(size, desc, sizeof *size);
    if (*size < least || *size > LARGEST_STRUCT || *size % 4 != 0)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s.struct_size is %u; set it to sizeof(%s)", type, *size,
                         type);
    return GBT_OK;
}

gbt_status gbti_desc_read(void *copy, size_t size, const void *desc, const char *type) {
    return gbti_desc_read_grown(copy, size, size, desc, type);
}

gbt_status gbti_desc_read_grown(void *copy, size_t size, size_t first_size, const void *desc,
                                const char *type) {
    memset(copy, 0, size);
    if (!desc)
        return GBT_OK;
    uint32_t given;
    GBTI_TRY(read_struct_size(desc, first_size, type, &given));
    for (size_t i = size; i < given; i++)
        if (((const uint8_t *)desc)[i])
            return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s sets a field that is newer than gpubaton %s", type,
                             gbt_version());
    memcpy(copy, desc, given < size ? given : size);
    return GBT_OK;
}

gbt_status gbti_desc_write(void *out, const void *value, size_t size, const char *type) {
    return gbti_desc_write_grown(out, value, size, size, type);
}

gbt_status gbti_desc_write_grown(void *out, const void *value, size_t size, size_t first_size,
                                 const char *type) {
    uint32_t given;
    GBTI_TRY(read_struct_size(out, first_size, type, &given));
    memcpy(out, value, given < size ? given : size);
    memcpy(out, &given, sizeof given);
    return GBT_OK;
}

gbt_status gbti_check_flags(uint32_t flags, uint32_t known, const char *field) {
    if (flags & ~known)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s has unknown bits 0x%x", field, flags & ~known);
    return GBT_OK;
}

gbt_status gbti_expect_handle_left(void) {
    return gbti_os_has_handle_left()
               ? GBT_OK
               : GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "the process has no file descriptor left");
}

gbt_status gbti_handle_duplicate(int64_t handle, gbti_os_handle *copy) {
    gbti_duplication outcome = gbti_os_handle_duplicate(handle, copy);
    if (outcome == GBTI_NOT_A_HANDLE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%lld is not an open " GBTI_HANDLE_WORD, (long long)handle);
    if (outcome == GBTI_NO_HANDLE_LEFT)
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "the process has no " GBTI_HANDLE_WORD " left");
    return GBT_OK;
}

void gbti_copy_text(char *out, size_t size, const char *text) {
    size_t length = strlen(text);
    if (length >= size) {
        length = size - 1;
        while (length > 0 && ((unsigned char)text[length] & 0xC0) == 0x80)
            length--;
    }
    memcpy(out, text, length);
    out[length] = '\0';
}
