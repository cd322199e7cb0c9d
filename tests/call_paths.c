#include "call_paths.h"

#include <execinfo.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_FRAMES = 64,
    MOST_PATHS = 1 << 16
};

unsigned path_depth;
bool only_new_paths;

static bool remember(uint64_t path) {
    static uint64_t known[MOST_PATHS];
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (known[i] == path)
            return false;
    if (count < MOST_PATHS)
        known[count++] = path;
    return true;
}

bool fault_strikes(unsigned long call, unsigned long *due, unsigned own_frames) {
    if (call != *due || !path_depth)
        return call == *due;
    void *frames[MOST_FRAMES];
    uint64_t path = 0;
    for (unsigned i = 0, count = (unsigned)backtrace(frames, MOST_FRAMES);
         i < count && i < 1 + own_frames + path_depth; i++)
        path = (path ^ (uintptr_t)frames[i]) * 0x9E3779B97F4A7C15U;
    if (remember(path) || !only_new_paths)
        return true;
    ++*due;
    return false;
}
