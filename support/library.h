/* These functions load a library at run time. A path is UTF-8, and a library is never closed. */
#pragma once

typedef void (*library_function)(void);

void *library_open(const char *path);
library_function library_find(void *library, const char *name);
