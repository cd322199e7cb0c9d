/* A counter is a 64-bit number in a page of memory that processes share. Only Linux has these. */
#pragma once

#include "os/os.h"

/* The result is false if the system has no memory or no file descriptor left. */
bool gbti_counter_file_create(gbti_os_handle *file);
/* The result is NULL if the file is not a counter's, or cannot be mapped. A forked child lacks the mapping.
 */
uint64_t *gbti_counter_map(gbti_os_handle file);
void gbti_counter_unmap(uint64_t *counter);
size_t gbti_counter_page_size(void);
