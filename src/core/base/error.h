/* This thread's last error, and descriptors that may be newer than the library. */
#pragma once

#include <gpubaton/gpubaton.h>
#include <stddef.h>

#include "os/assert.h"

#define GBTI_TRY(call)             \
    do {                           \
        gbt_status tried = (call); \
        if (tried != GBT_OK)       \
            return tried;          \
    } while (0)

void gbti_error_set(gbt_status status, gbt_api api, int64_t driver_code, const char *format, ...)
    GBTI_PRINTF(4);

/* Each sets the error and is worth `status`. */
#define GBTI_FAIL(status, ...) (gbti_error_set(status, GBT_API_NONE, 0, __VA_ARGS__), (gbt_status)(status))
#define GBTI_FAIL_DRIVER(status, api, code, ...) \
    (gbti_error_set(status, api, code, __VA_ARGS__), (gbt_status)(status))
#define GBTI_NO_MEMORY() GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "out of host memory")
#define GBTI_REQUIRE(pointer)                                                               \
    do {                                                                                    \
        if (!(pointer))                                                                     \
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s: %s is NULL", __func__, #pointer); \
    } while (0)

/* Puts words before or after the current message. */
void gbti_error_prefix(const char *format, ...) GBTI_PRINTF(1);
void gbti_error_append(const char *format, ...) GBTI_PRINTF(1);
/* Gives the current error another status, and passes that on. */
gbt_status gbti_error_restate(gbt_status status);
void gbti_error_set_resource(gbt_resource resource);

enum {
    GBTI_MESSAGE_SIZE = 1024
};
typedef struct gbti_saved_error {
    gbt_error error;
    char message[GBTI_MESSAGE_SIZE];
} gbti_saved_error;

/* For clean-up that may itself set the error. */
void gbti_error_save(gbti_saved_error *saved);
void gbti_error_restore(const gbti_saved_error *saved);

/* Copies the caller's descriptor; NULL gives all zeros. */
gbt_status gbti_desc_read(void *copy, size_t size, const void *desc, const char *type);
/* Fills the fields that this library knows, and leaves any that a newer header has added. */
gbt_status gbti_desc_write(void *out, const void *value, size_t size, const char *type);
gbt_status gbti_check_flags(uint32_t flags, uint32_t known, const char *field);

/* Before a driver is loaded, which would else be taken for missing. */
gbt_status gbti_expect_handle_left(void);
/* A handle of our own to what `handle` names. */
gbt_status gbti_handle_duplicate(int64_t handle, gbti_os_handle *copy);

/* Copies text, cut between characters if it does not fit. */
void gbti_copy_text(char *out, size_t size, const char *text);
