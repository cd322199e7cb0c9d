/* This file offers the thread's last error, and handles descriptors that may be newer than the library. */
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

/* Each macro sets the error and evaluates to its status. */
#define GBTI_FAIL(status, ...) (gbti_error_set(status, GBT_API_NONE, 0, __VA_ARGS__), (gbt_status)(status))
#define GBTI_FAIL_DRIVER(status, api, code, ...) \
    (gbti_error_set(status, api, code, __VA_ARGS__), (gbt_status)(status))
#define GBTI_NO_MEMORY() GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "out of host memory")
#define GBTI_REQUIRE(pointer)                                                               \
    do {                                                                                    \
        if (!(pointer))                                                                     \
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s: %s is NULL", __func__, #pointer); \
    } while (0)

/* These functions put words before or after the current message. */
void gbti_error_prefix(const char *format, ...) GBTI_PRINTF(1);
void gbti_error_append(const char *format, ...) GBTI_PRINTF(1);
/* This function changes the current error's status, and returns the new status. */
gbt_status gbti_error_restate(gbt_status status);
void gbti_error_set_resource(gbt_resource resource);

enum {
    GBTI_MESSAGE_SIZE = 1024
};
typedef struct gbti_saved_error {
    gbt_error error;
    char message[GBTI_MESSAGE_SIZE];
} gbti_saved_error;

/* These functions protect the error from clean-up that may itself set the error. */
void gbti_error_save(gbti_saved_error *saved);
void gbti_error_restore(const gbti_saved_error *saved);

/* This function copies the caller's descriptor. A NULL `desc` gives all zeros. */
gbt_status gbti_desc_read(void *copy, size_t size, const void *desc, const char *type);
/* A descriptor that has grown is also taken at any size from that of its first release. */
gbt_status gbti_desc_read_grown(void *copy, size_t size, size_t first_size, const void *desc,
                                const char *type);
/* This function fills the fields that this library knows, and leaves any that a newer header has added. */
gbt_status gbti_desc_write(void *out, const void *value, size_t size, const char *type);
gbt_status gbti_desc_write_grown(void *out, const void *value, size_t size, size_t first_size,
                                 const char *type);
gbt_status gbti_check_flags(uint32_t flags, uint32_t known, const char *field);

/* Call this before loading a driver, which would seem to be missing if no file descriptor were left. */
gbt_status gbti_expect_handle_left(void);
gbt_status gbti_handle_duplicate(int64_t handle, gbti_os_handle *copy);

/* Text that does not fit is cut between UTF-8 characters. */
void gbti_copy_text(char *out, size_t size, const char *text);
