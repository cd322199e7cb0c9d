/* Arrays, and the surface and texture objects on them. */
#include "cuda_backend.h"

#include <stdlib.h>

enum {
    POINTER_ALIGNMENT = 512, /* of a texture object on linear memory, on every device so far */
    PITCH_ALIGNMENT = 32,
    FIRST_WITH_RGB10A2 = 12080
};

/* The objects for one level, or with GBT_ALL_LEVELS only a texture object. A registration's array may differ
 * from map to map; those for an earlier one are kept, as a kernel in flight may still use them. */
struct gbti_cu_image {
    gbti_cu_image *next;
    uint32_t level;
    CUarray array;
    CUsurfObject surface;
    CUtexObject texture;
};

CUDA_ARRAY3D_DESCRIPTOR gbti_cu_describe_array(const gbti_spec *spec) {
    bool layered = gbti_shape_is_array(spec->shape), cube = gbti_shape_is_cube(spec->shape);
    return (CUDA_ARRAY3D_DESCRIPTOR){.Width = spec->width,
                                     .Height = gbti_shape_is_1d(spec->shape) ? 0 : spec->height,
                                     .Depth = layered || cube               ? spec->layers
                                              : spec->shape == GBT_SHAPE_3D ? spec->depth
                                                                            : 0,
                                     .Format = (CUarray_format)spec->format->cuda,
                                     .NumChannels = spec->format->channels,
                                     .Flags = CUDA_ARRAY3D_SURFACE_LDST |
                                              (layered ? CUDA_ARRAY3D_LAYERED : 0) |
                                              (cube ? CUDA_ARRAY3D_CUBEMAP : 0)};
}

gbt_status gbti_cu_read_texture_limits(gbti_cu_context *context) {
#define MOST(limit) CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE##limit
    static const CUdevice_attribute limits[][3] = {
        [GBT_SHAPE_1D] = {MOST(1D_WIDTH)},
        [GBT_SHAPE_2D] = {MOST(2D_WIDTH), MOST(2D_HEIGHT)},
        [GBT_SHAPE_3D] = {MOST(3D_WIDTH), MOST(3D_HEIGHT), MOST(3D_DEPTH)},
        [GBT_SHAPE_CUBE] = {MOST(CUBEMAP_WIDTH), MOST(CUBEMAP_WIDTH), MOST(CUBEMAP_LAYERED_LAYERS)},
        [GBT_SHAPE_1D_ARRAY] = {MOST(1D_LAYERED_WIDTH), 0, MOST(1D_LAYERED_LAYERS)},
        [GBT_SHAPE_2D_ARRAY] = {MOST(2D_LAYERED_WIDTH), MOST(2D_LAYERED_HEIGHT), MOST(2D_LAYERED_LAYERS)},
        [GBT_SHAPE_CUBE_ARRAY] = {MOST(CUBEMAP_LAYERED_WIDTH), MOST(CUBEMAP_LAYERED_WIDTH),
                                  MOST(CUBEMAP_LAYERED_LAYERS)},
    };
    for (gbt_shape shape = 0; shape < sizeof limits / sizeof *limits; shape++) {
        for (size_t i = 0; i < 3; i++) {
            int *most = &context->largest_texture[shape][i];
            *most = 1;
            if (limits[shape][i])
                GBTI_TRY(GBTI_CU(cuDeviceGetAttribute, most, limits[shape][i], context->device));
        }
    }
    return GBT_OK;
}

static gbt_status check_size(const gbti_cu_context *context, const gbti_spec *spec) {
    const int *most = context->largest_texture[spec->shape];
    gbti_box all = gbti_spec_level(spec, 0);
    if (all.width > (uint32_t)most[0] || all.height > (uint32_t)most[1] || all.depth > (uint32_t)most[2])
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the largest texture on %s is %dx%dx%d, for this shape in CUDA",
                         context->base.device.name, most[0], most[1], most[2]);
    return GBT_OK;
}

static gbt_status check_registration(const gbti_spec *spec) {
    gbt_number number = spec->format->number;
    if (gbti_shape_is_1d(spec->shape) || spec->shape == GBT_SHAPE_CUBE_ARRAY)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "CUDA cannot register a %s texture of OpenGL's own",
                         gbt_shape_name(spec->shape));
    if (number == GBT_NUMBER_SNORM || number == GBT_NUMBER_DEPTH ||
        spec->format->id == GBT_FORMAT_RGB10A2_UNORM ||
        (spec->format->blue_first &&
         spec->usage & GBT_USAGE_RENDER_TARGET)) /* OpenGL would store red first */
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "CUDA cannot register %s in a texture of OpenGL's own", spec->format->name);
    return GBT_OK;
}

static gbt_status check_d3d11_registration(const gbti_spec *spec) {
    gbt_format format = spec->format->id;
    if (spec->shape == GBT_SHAPE_CUBE_ARRAY || format == GBT_FORMAT_BGRA8_SRGB ||
        format == GBT_FORMAT_RGB10A2_UNORM)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "CUDA cannot register a %s %s texture of Direct3D 11's own",
                         gbt_shape_name(spec->shape), spec->format->name);
    return GBT_OK;
}

gbt_status gbti_cu_check_view(const gbti_context *context, const gbti_spec *spec,
                              const gbti_allocation *allocation, uint32_t kind) {
    bool is_texture = spec->kind != GBT_KIND_BUFFER;
    if (context->caps.is_fallback && (is_texture || spec->usage & GBT_USAGE_HOST_VISIBLE))
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "CUDA alone can share only buffers in device memory between processes; %s needs a Vulkan driver",
            is_texture ? "a texture" : "a host-visible buffer");
    if (!is_texture || gbti_spec_is_linear(spec))
        return GBT_OK;
    if (kind == GBTI_HANDLE_GL_OBJECT)
        GBTI_TRY(check_registration(spec));
    if (kind == GBTI_HANDLE_D3D11_OBJECT)
        GBTI_TRY(check_d3d11_registration(spec));
    if (spec->format->id == GBT_FORMAT_RGB10A2_UNORM &&
        ((const gbti_cu_context *)context)->driver_version < FIRST_WITH_RGB10A2)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "CUDA has arrays of %s from driver 570 on, and this is %s", spec->format->name,
                         context->device.driver);
    /* Whether Direct3D pads each layer to a whole chain, as Vulkan does, is not known. */
    if (kind & GBTI_HANDLES_OS && gbti_is_direct3d_memory(allocation) && spec->layers > 1 &&
        spec->levels > 1 && spec->levels < gbti_spec_most_levels(spec))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "CUDA takes an array or cube of Direct3D's with one level, or with all");
    return check_size((const gbti_cu_context *)context, spec);
}

/* CUDA gives the mipmapped array of a registered cube no depth, so each face is a part with its own array. */
static bool has_only_faces(const gbti_cu_view *view) {
    return view->registered && view->base.spec->shape == GBT_SHAPE_CUBE;
}

gbt_status gbti_cu_levels(const gbti_cu_view *view, CUmipmappedArray *levels) {
    if (has_only_faces(view))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "CUDA sees a registered cube face by face; ask gbt_cuda_get_part for one");
    *levels = view->levels;
    return view->registered ? GBTI_CU(cuGraphicsResourceGetMappedMipmappedArray, levels, view->registered)
                            : GBT_OK;
}

gbt_status gbti_cu_array(const gbti_cu_view *view, uint32_t level, CUarray *array) {
    gbt_shape shape = view->base.spec->shape;
    if (view->registered && gbti_shape_of_layer(shape) == shape)
        return GBTI_CU(cuGraphicsSubResourceGetMappedArray, array, view->registered, 0, level);
    CUmipmappedArray levels;
    GBTI_TRY(gbti_cu_levels(view, &levels));
    return GBTI_CU(cuMipmappedArrayGetLevel, array, levels, level);
}

static gbt_status make_texture_object(const gbti_cu_view *view, gbti_cu_image *image, bool is_face) {
    const gbti_spec *spec = view->base.spec;
    bool integer = gbti_format_is_integer(spec->format), all = image->level == GBT_ALL_LEVELS;
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = image->array};
    if (!image->array) {
        uint64_t pitch = view->base.allocation->row_pitch;
        if (view->pointer % POINTER_ALIGNMENT || pitch % PITCH_ALIGNMENT)
            return GBT_OK;
        resource =
            (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_PITCH2D,
                                 .res.pitch2D = {view->pointer, (CUarray_format)spec->format->cuda,
                                                 spec->format->channels, spec->width, spec->height, pitch}};
    }
    CUfilter_mode filter = integer ? CU_TR_FILTER_MODE_POINT : CU_TR_FILTER_MODE_LINEAR;
    CUDA_TEXTURE_DESC sampling = {
        .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
        .filterMode = filter,
        .flags = (integer ? CU_TRSF_READ_AS_INTEGER : 0) |
                 (spec->format->number == GBT_NUMBER_SRGB ? CU_TRSF_SRGB : 0) |
                 (spec->levels > 1 || (gbti_shape_is_cube(spec->shape) && !is_face)
                      ? CU_TRSF_NORMALIZED_COORDINATES
                      : 0)};
    /* A texture object on one level's array reads every layer but the first from the wrong place. So the
     * object is made on the mipmapped array, and clamped to that level. */
    if (spec->levels > 1 && !is_face) {
        resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
        GBTI_TRY(gbti_cu_levels(view, &resource.res.mipmap.hMipmappedArray));
        sampling.mipmapFilterMode = all ? filter : CU_TR_FILTER_MODE_POINT;
        sampling.minMipmapLevelClamp = all ? 0 : (float)image->level;
        sampling.maxMipmapLevelClamp = (float)(all ? spec->levels - 1 : image->level);
    }
    return GBTI_CU(cuTexObjectCreate, &image->texture, &resource, &sampling, NULL);
}

static gbt_status make_objects(const gbti_cu_view *view, gbti_cu_image *image, bool is_face) {
    gbt_usage usage = view->base.spec->usage;
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = image->array};
    gbti_cu_trace(view->base.context, "gpubaton", "makes surface and texture objects");
    if (usage & GBT_USAGE_STORAGE && image->array && image->level != GBT_ALL_LEVELS)
        GBTI_TRY(GBTI_CU(cuSurfObjectCreate, &image->surface, &resource));
    return usage & GBT_USAGE_SAMPLED ? make_texture_object(view, image, is_face) : GBT_OK;
}

static void free_image(gbti_cu_image *image, bool in_context) {
    if (image->surface && in_context)
        gbti_cu.cuSurfObjectDestroy(image->surface);
    if (image->texture && in_context)
        gbti_cu.cuTexObjectDestroy(image->texture);
    free(image);
}

void gbti_cu_free_images(gbti_cu_view *view, bool in_context) {
    for (gbti_cu_image *next; view->images; view->images = next) {
        next = view->images->next;
        free_image(view->images, in_context);
    }
}

static gbt_status find_in_context(gbti_cu_view *view, uint32_t level, uint32_t face, gbti_cu_image **out) {
    CUarray array = NULL;
    if (face != GBT_ALL_LAYERS)
        GBTI_TRY(GBTI_CU(cuGraphicsSubResourceGetMappedArray, &array, view->registered, face, level));
    else if (!gbti_spec_is_linear(view->base.spec))
        GBTI_TRY(gbti_cu_array(view, level == GBT_ALL_LEVELS ? 0 : level, &array));
    for (*out = view->images; *out; *out = (*out)->next)
        if ((*out)->array == array && (*out)->level == level)
            return GBT_OK;
    gbti_cu_image *image = malloc(sizeof *image);
    if (!image)
        return GBTI_NO_MEMORY();
    *image = (gbti_cu_image){.next = view->images, .level = level, .array = array};
    gbt_status status = make_objects(view, image, face != GBT_ALL_LAYERS);
    if (status == GBT_OK)
        *out = view->images = image;
    else
        free_image(image, true);
    return status;
}

static gbt_status find_image(gbti_cu_view *view, uint32_t level, uint32_t face, gbti_cu_image **image) {
    for (gbti_cu_image *known = view->registered ? NULL : view->images; known; known = known->next) {
        if (known->level == level) {
            *image = known;
            return GBT_OK;
        }
    }
    if (view->base.context->gone)
        return GBTI_FAIL(GBT_ERROR_PORT_LOST, "its context is gone");
    GBTI_CU_RETURN_IN(view->base.context, find_in_context(view, level, face, image));
}

gbt_status gbti_cu_read_part(gbti_view *view, const gbti_part *part, void *out) {
    gbti_cu_view *own = (gbti_cu_view *)view;
    uint32_t layer = part ? part->layer : GBT_ALL_LAYERS, face = has_only_faces(own) ? layer : GBT_ALL_LAYERS;
    gbti_cu_image *image;
    GBTI_TRY(find_image(own, part ? part->level : 0, face, &image));
    *(gbt_cuda_part *)out =
        (gbt_cuda_part){.shape = face == GBT_ALL_LAYERS ? view->spec->shape : GBT_SHAPE_2D,
                        .layer = layer == face ? 0 : layer,
                        .array = image->array,
                        .surface = image->surface,
                        .texture = image->texture,
                        .pointer = own->pointer,
                        .row_pitch = own->pointer ? view->allocation->row_pitch : 0};
    return GBT_OK;
}

gbt_status gbti_cu_read_texture(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    gbti_cu_image *image;
    GBTI_TRY(find_image((gbti_cu_view *)view, view->spec->levels > 1 ? GBT_ALL_LEVELS : 0, GBT_ALL_LAYERS,
                        &image));
    if (!image->texture) /* NOLINT(clang-analyzer-core.NullDereference): leaving passes the status on */
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "CUDA samples a linear texture only at a multiple of %d bytes, with a pitch that is one of %d",
            POINTER_ALIGNMENT, PITCH_ALIGNMENT);
    *(uint64_t *)out = image->texture;
    return GBT_OK;
}
