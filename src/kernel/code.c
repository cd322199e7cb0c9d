/* Reads just enough of PTX, a cubin or a fatbin to know that it is whole, and what it needs from CUDA. */
#include "kernel/module.h"

#include <string.h>

enum {
    ELF_MAGIC = 0x464C457F,
    ELF_HEADER_SIZE = 64,
    ELF_MACHINE_CUDA = 190,
    ELF_SECTION_SIZE = 64,
    ELF_SYMBOL_SIZE = 24,
    ELF_SYMBOL_TABLE = 2,
    ELF_NO_BITS = 8,
    ELF_FUNCTION = 2,
    ELF_MANAGED = 4,
    FATBIN_HEADER_SIZE = 16,
    FATBIN_ENTRY_SIZE = 48,
    FATBIN_PTX = 1,
    FATBIN_CUBIN = 2,
    FATBIN_COMPRESSED = 0xF000
};
#define FATBIN_MAGIC 0xBA55ED50U

static bool has(gbti_bytes bytes, uint64_t offset, uint64_t size) {
    return offset <= bytes.size && size <= bytes.size - offset;
}

static gbti_bytes slice(gbti_bytes bytes, uint64_t offset, uint64_t size) {
    return (gbti_bytes){(const uint8_t *)bytes.data + offset, size};
}

/* A little-endian number; 0 past the end. */
static uint64_t number(gbti_bytes bytes, uint64_t offset, size_t size) {
    uint64_t value = 0;
    for (size_t i = has(bytes, offset, size) ? size : 0; i--;)
        value = value << 8 | ((const uint8_t *)bytes.data)[offset + i];
    return value;
}

static bool mentions(gbti_bytes text, const char *words) {
    size_t length = strlen(words);
    for (const char *at = text.data, *end = at + text.size; (at = memchr(at, *words, (size_t)(end - at)));
         at++)
        if ((size_t)(end - at) >= length && memcmp(at, words, length) == 0)
            return true;
    return false;
}

static uint32_t needs_of_ptx(gbti_bytes text) {
    return (mentions(text, ".extern .func") ? GBTI_CODE_CALLS_OUT : 0) |
           (mentions(text, "(.managed)") ? GBTI_CODE_MANAGED : 0);
}

static uint32_t needs_of_symbols(gbti_bytes table) {
    uint32_t needs = 0;
    for (uint64_t at = 0; has(table, at, ELF_SYMBOL_SIZE); at += ELF_SYMBOL_SIZE) {
        uint64_t type = number(table, at + 4, 1) & 0xF, other = number(table, at + 5, 1);
        if (type == ELF_FUNCTION && !number(table, at + 6, 2)) /* in no section */
            needs |= GBTI_CODE_CALLS_OUT;
        if (type != ELF_FUNCTION && other & ELF_MANAGED)
            needs |= GBTI_CODE_MANAGED;
    }
    return needs;
}

static gbt_status cut_short(const char *what, gbti_bytes code) {
    return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                     "the %s does not end within its %zu bytes; it is cut short or damaged", what, code.size);
}

static gbt_status inspect_cubin(gbti_bytes code, uint32_t *needs) {
    uint64_t sections = number(code, 40, 8), count = number(code, 60, 2);
    if (code.size >= ELF_HEADER_SIZE && number(code, 18, 2) != ELF_MACHINE_CUDA)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "it is an object file for the CPU; compile with nvcc -fatbin");
    if (!count || !has(code, sections, count * ELF_SECTION_SIZE) ||
        !has(code, number(code, 32, 8), number(code, 54, 2) * number(code, 56, 2)))
        return cut_short("cubin", code);
    for (uint64_t at = sections; count--; at += ELF_SECTION_SIZE) {
        uint64_t type = number(code, at + 4, 4), offset = number(code, at + 24, 8),
                 size = number(code, at + 32, 8);
        /* NVIDIA's own types include some that take no room in the file. */
        if (type < ELF_NO_BITS && !has(code, offset, size))
            return cut_short("cubin", code);
        if (type == ELF_SYMBOL_TABLE)
            *needs |= needs_of_symbols(slice(code, offset, size));
    }
    return GBT_OK;
}

static gbt_status inspect_fatbin(gbti_bytes code, uint32_t *needs) {
    uint64_t start = number(code, 6, 2), size = number(code, 8, 8);
    if (start < FATBIN_HEADER_SIZE || !size || !has(code, start, size))
        return cut_short("fatbin", code);
    gbti_bytes entries = slice(code, start, size);
    bool any_read = false;
    for (uint64_t at = 0; at < entries.size;) {
        uint64_t kind = number(entries, at, 2), header = number(entries, at + 4, 4);
        uint64_t length = number(entries, at + 8, 8);
        if (header < FATBIN_ENTRY_SIZE || !has(entries, at + header, length))
            return cut_short("fatbin", code);
        gbti_bytes entry = slice(entries, at + header, length);
        bool is_plain = !(number(entries, at + 40, 8) & FATBIN_COMPRESSED);
        if (is_plain && kind == FATBIN_PTX)
            *needs |= needs_of_ptx(entry);
        if (is_plain && kind == FATBIN_CUBIN)
            GBTI_TRY(inspect_cubin(entry, needs));
        any_read |= is_plain && (kind == FATBIN_PTX || kind == FATBIN_CUBIN);
        at += header + length;
    }
    *needs |= any_read ? 0 : GBTI_CODE_UNREAD;
    return GBT_OK;
}

bool gbti_code_is_binary(gbti_bytes code) {
    return number(code, 0, 4) == ELF_MAGIC || number(code, 0, 4) == FATBIN_MAGIC;
}

gbt_status gbti_code_inspect(gbti_bytes code, uint32_t *needs) {
    *needs = 0;
    if (gbti_code_is_binary(code))
        return number(code, 0, 4) == ELF_MAGIC ? inspect_cubin(code, needs) : inspect_fatbin(code, needs);
    if (!mentions(code, ".version") || !mentions(code, ".target"))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "it is not PTX, a cubin or a fatbin; compile it with nvcc -fatbin, or with NVRTC");
    *needs = needs_of_ptx(code);
    return GBT_OK;
}
