/* These functions tell what a path names. */
#pragma once

#include <stdbool.h>

typedef enum file_kind {
    MISSING_FILE, /* errno says why. */
    EMPTY_FILE,
    PLAIN_FILE,
    FOLDER,
    OTHER_FILE
} file_kind;

file_kind kind_of_file(const char *path);
/* Call this before any work is done. It does not touch the file, and dies with the cause. `input` may be
 * NULL. */
void expect_writable(const char *path, const char *input);
