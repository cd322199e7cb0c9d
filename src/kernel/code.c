/* Reads just enough of PTX, a cubin or a fatbin to know that it is whole, and finds the parts that can be
 * read. */
#include "kernel/module.h"

#include <string.h>

enum {
    FATBIN_HEADER_SIZE = 16,
    FATBIN_ENTRY_SIZE = 48,
    FATBIN_PTX = 1,
    FATBIN_CUBIN = 2,
    FATBIN_COMPRESSED = 0xF000
};
#define FATBIN_MAGIC 0xBA55ED50U

static bool mentions(gbti_bytes text, const char *words) {
    size_t length = strlen(words);
    for (const char *at = text.data, *end = at + text.size; (at = memchr(at, *words, (size_t)(end - at)));
         at++)
        if ((size_t)(end - at) >= length && memcmp(at, words, length) == 0)
            return true;
    return false;
}

static gbt_status cut_short(gbti_bytes code) {
    return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                     "the fatbin does not end within its %zu bytes; it is cut short or damaged", code.size);
}

/* A device runs the newest cubin of its own generation that is not newer than itself. */
static gbt_status consider_cubin(gbti_bytes code, uint32_t architecture, gbti_code_parts *parts) {
    gbti_cubin cubin;
    GBTI_TRY(gbti_cubin_open(code, &cubin));
    if (cubin.architecture / 10 == architecture / 10 && cubin.architecture <= architecture &&
        cubin.architecture > parts->cubin.architecture)
        parts->cubin = cubin;
    return GBT_OK;
}

static gbt_status inspect_fatbin(gbti_bytes code, uint32_t architecture, gbti_code_parts *parts) {
    uint64_t start = number(code, 6, 2), size = number(code, 8, 8);
    if (start < FATBIN_HEADER_SIZE || !size || !has(code, start, size))
        return cut_short(code);
    gbti_bytes entries = slice(code, start, size);
    for (uint64_t at = 0; at < entries.size;) {
        uint64_t kind = number(entries, at, 2), header = number(entries, at + 4, 4);
        uint64_t length = number(entries, at + 8, 8);
        if (header < FATBIN_ENTRY_SIZE || !has(entries, at + header, length))
            return cut_short(code);
        gbti_bytes entry = slice(entries, at + header, length);
        bool is_plain = !(number(entries, at + 40, 8) & FATBIN_COMPRESSED);
        if (is_plain && kind == FATBIN_PTX)
            parts->ptx = entry;
        if (is_plain && kind == FATBIN_CUBIN)
            GBTI_TRY(consider_cubin(entry, architecture, parts));
        at += header + length;
    }
    return GBT_OK;
}

bool gbti_code_is_binary(gbti_bytes code) {
    return number(code, 0, 4) == GBTI_ELF_MAGIC || number(code, 0, 4) == FATBIN_MAGIC;
}

gbt_status gbti_code_inspect(gbti_bytes code, uint32_t architecture, gbti_code_parts *parts) {
    *parts = (gbti_code_parts){0};
    if (number(code, 0, 4) == GBTI_ELF_MAGIC)
        return gbti_cubin_open(code, &parts->cubin);
    if (gbti_code_is_binary(code))
        return inspect_fatbin(code, architecture, parts);
    if (!mentions(code, ".version") || !mentions(code, ".target"))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "it is not PTX, a cubin or a fatbin; compile it with nvcc -fatbin, or with NVRTC");
    parts->ptx = code;
    return GBT_OK;
}
