/* This is libFuzzer's target for the parsers of PTX, cubins and fatbins; see scripts/fuzz.sh. An input is a
 * module, which is read as a load and a launch would read it. */
#include <stdlib.h>
#include <string.h>

#include "kernel/module.h"

#define EXPECT(condition) ((condition) ? (void)0 : abort())

enum {
    MOST_SYMBOLS = 40
};

static bool lies_in(gbti_bytes part, gbti_bytes all) {
    return !part.size || has(all, (uintptr_t)part.data - (uintptr_t)all.data, part.size);
}

static void replace_assertions(const gbti_cubin *cubin) {
    gbti_cubin copy;
    void *code = memcpy(malloc(cubin->all.size), cubin->all.data, cubin->all.size);
    EXPECT(gbti_cubin_open((gbti_bytes){code, cubin->all.size}, &copy) == GBT_OK);
    gbti_assertions_replace(&copy, 0x7F0012345678);
    free(code);
}

static void read_cubin(const gbti_cubin *cubin) {
    static gbti_survey survey;
    gbti_symbol found;
    for (uint32_t i = 0; i < cubin->section_count; i++)
        EXPECT(lies_in(gbti_cubin_section(cubin, i).bytes, cubin->all));
    for (uint32_t i = 0; i < gbti_cubin_count_symbols(cubin) && i < MOST_SYMBOLS; i++) {
        gbti_symbol each = gbti_cubin_symbol(cubin, i);
        if (!each.is_kernel)
            continue;
        EXPECT(gbti_symbol_find(cubin, each.name, true, &found) == GBT_OK);
        EXPECT(gbti_survey_kernel(cubin, each.name, &survey) == GBT_OK);
    }
    gbti_symbol_find(cubin, "scale<2>", true, &found);
    gbti_symbol_find(cubin, "weights", false, &found);
    if (gbti_cubin_has_assertions(cubin))
        replace_assertions(cubin);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gbti_bytes code = {data, size};
    gbti_code_parts parts;
    gbt_parameter_type types[8] = {0};
    if (!size || gbti_code_inspect(code, 90, &parts) != GBT_OK)
        return 0;
    EXPECT(lies_in(parts.ptx, code) && lies_in(parts.cubin.all, code));
    gbti_ptx_read_types(parts.ptx, "paint", types, sizeof types / sizeof *types);
    if (parts.cubin.all.size)
        read_cubin(&parts.cubin);
    return 0;
}
