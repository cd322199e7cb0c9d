#include "ring/tensor.h"

#include "core/base/error.h"

gbt_status gbti_tensor_size(gbt_element element, uint32_t rank, const uint64_t *shape, uint64_t *size) {
    static const uint8_t sizes[] = {
        [GBT_ELEMENT_U8] = 1,  [GBT_ELEMENT_I8] = 1,  [GBT_ELEMENT_BOOL] = 1, [GBT_ELEMENT_U16] = 2,
        [GBT_ELEMENT_I16] = 2, [GBT_ELEMENT_F16] = 2, [GBT_ELEMENT_BF16] = 2, [GBT_ELEMENT_U32] = 4,
        [GBT_ELEMENT_I32] = 4, [GBT_ELEMENT_F32] = 4, [GBT_ELEMENT_U64] = 8,  [GBT_ELEMENT_I64] = 8,
        [GBT_ELEMENT_F64] = 8, [GBT_ELEMENT_C64] = 8, [GBT_ELEMENT_C128] = 16};
    if (!element || element >= sizeof sizes)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the frame's element is %u; a tensor needs one of the element types", element);
    if (rank > GBT_MAX_RANK)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the frame has %u axes, and can have at most %d", rank,
                         GBT_MAX_RANK);
    /* An empty tensor's other axes are checked too, so that its strides can be worked out. */
    uint64_t product = sizes[element];
    bool is_empty = false;
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (shape[axis] > INT64_MAX / product)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the frame's axis %u is too long, at %llu", axis,
                             (unsigned long long)shape[axis]);
        is_empty |= !shape[axis];
        product *= shape[axis] ? shape[axis] : 1;
    }
    *size = is_empty ? 0 : product;
    return GBT_OK;
}
