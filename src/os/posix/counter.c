#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "os/counter.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

size_t gbti_counter_page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

bool gbti_counter_file_create(gbti_os_handle *file) {
    *file = memfd_create("gpubaton-counter", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*file < 0)
        return false;
    if (ftruncate(*file, (off_t)gbti_counter_page_size()) == 0 &&
        fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0)
        return true;
    close(*file);
    return false;
}

/* Without the seal, the other process could shorten the file, and a read here would then fault. */
uint64_t *gbti_counter_map(gbti_os_handle file) {
    size_t size = gbti_counter_page_size();
    int seals = fcntl(file, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || gbti_os_handle_size(file) != size)
        return NULL;
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (page == MAP_FAILED)
        return NULL;
    madvise(page, size, MADV_DONTFORK);
    return page;
}

void gbti_counter_unmap(uint64_t *counter) {
    munmap(counter, gbti_counter_page_size());
}
