#include "support/tester.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_ROW = 1024,
    SPIN_TURNS = 60000, /* llvmpipe ends any loop at 65,535 */
    SPINS_TIMED = 8
};

extern const shader fill_buffer_shader, fill_texture_shader, read_buffer_shader, read_texture_shader,
    fold_buffer_shader, spin_shader, sample_float_shader, sample_uint_shader, sample_sint_shader;
const shader *const tester_shaders[KERNEL_COUNT] = {
    &fill_buffer_shader, &fill_texture_shader, &read_buffer_shader, &read_texture_shader, &fold_buffer_shader,
    &spin_shader,        &sample_float_shader, &sample_uint_shader, &sample_sint_shader};

static const pattern_args one_spin = {.width = 1, .height = 1, .count = 1, .seed = SPIN_TURNS};

static const tester_ops *ops_for(gbt_api api) {
#ifdef HAVE_CUDA
    if (api == GBT_API_CUDA)
        return &cuda_tester;
#endif
#ifdef _WIN32
    if (api == GBT_API_D3D11)
        return &d3d11_tester;
#endif
    if (api == GBT_API_D3D12)
        return &d3d12_tester;
    if (api == GBT_API_OPENCL)
        return &opencl_tester;
    return api == GBT_API_VULKAN ? &vulkan_tester : api == GBT_API_OPENGL ? &opengl_tester : &host_tester;
}

static void reserve_snapshot(tester *self, uint64_t size) {
    size = (size + 3) / 4 * 4;
    if (size <= self->snapshot_room)
        return;
    self->ops->finish(self);
    self->ops->resize_snapshot(self, size);
    self->snapshot_room = size;
}

tester *tester_open(gbt_hub *hub, gbt_port *port) {
    gbt_api api = port_info(port).api;
    tester *self = ops_for(api)->open(port);
    *self = (tester){.ops = ops_for(api), .hub = hub, .port = port, .api = api};
    reserve_snapshot(self, 4096);
    return self;
}

void tester_close(tester *self) {
    if (!self)
        return;
    self->ops->finish(self);
    self->ops->close(self);
    free(self);
}

static pattern_args args_for(const gbt_resource_info *info, uint32_t seed) {
    if (info->kind == GBT_KIND_TEXTURE)
        return (pattern_args){info->width, info->height, info->width * info->height, seed,
                              info->format == GBT_FORMAT_RGBA32_FLOAT};
    uint32_t words = (uint32_t)((info->size + 3) / 4);
    return (pattern_args){words < BUFFER_ROW ? words : BUFFER_ROW, (words + BUFFER_ROW - 1) / BUFFER_ROW,
                          words, seed};
}

void tester_fill(tester *self, gbt_resource resource, uint32_t seed) {
    gbt_resource_info info = resource_info(self->hub, resource);
    pattern_args args = args_for(&info, seed);
    self->ops->run(self, info.kind == GBT_KIND_BUFFER ? KERNEL_FILL_BUFFER : KERNEL_FILL_TEXTURE, resource,
                   &args, 1);
}

void tester_snapshot(tester *self, gbt_resource resource) {
    gbt_resource_info info = self->snapshot_of = resource_info(self->hub, resource);
    pattern_args args = args_for(&info, 0);
    reserve_snapshot(self, info.size);
    self->ops->run(self, info.kind == GBT_KIND_BUFFER ? KERNEL_READ_BUFFER : KERNEL_READ_TEXTURE, resource,
                   &args, 1);
}

void tester_fold(tester *self, gbt_resource buffer, uint32_t seed) {
    gbt_resource_info info = resource_info(self->hub, buffer);
    pattern_args args = args_for(&info, seed);
    self->ops->run(self, KERNEL_FOLD_BUFFER, buffer, &args, 1);
}

/* The best of a few tries, so that a busy machine makes a stall longer and never shorter. */
static double time_one_spin(tester *self) {
    double best = 1;
    for (int attempt = 0; attempt < 4; attempt++) {
        self->ops->finish(self);
        double start = seconds_now();
        self->ops->run(self, KERNEL_SPIN, 0, &one_spin, SPINS_TIMED);
        self->ops->finish(self);
        double each = (seconds_now() - start) / SPINS_TIMED;
        best = each < best ? each : best;
    }
    return best;
}

void tester_stall(tester *self, double seconds) {
    if (self->api == GBT_API_HOST)
        return;
    if (self->seconds_per_spin == 0)
        self->seconds_per_spin = time_one_spin(self);
    self->ops->run(self, KERNEL_SPIN, 0, &one_spin, (uint32_t)(seconds / self->seconds_per_spin) + 1);
}

static uint32_t expected_word(uint64_t index, bool is_float, uint32_t seed) {
    if (!is_float)
        return pattern_word((uint32_t)index, seed);
    float whole = (float)pattern_whole((uint32_t)index, seed);
    uint32_t bits;
    memcpy(&bits, &whole, sizeof bits);
    return bits;
}

void pattern_bytes(void *out, uint64_t size, bool is_float, uint32_t seed) {
    for (uint64_t i = 0; i * 4 < size; i++)
        ((uint32_t *)out)[i] = expected_word(i, is_float, seed);
}

void tester_run_by_copies(tester *self, tester_kernel kernel, gbt_resource resource,
                          const pattern_args *args) {
    if (tester_wants_part(kernel, args))
        die("%s's tester has no shaders", gbt_api_name(self->api));
    gbt_resource_info info = resource_info(self->hub, resource);
    texel_layout layout =
        info.kind == GBT_KIND_TEXTURE
            ? texel_layout_of(self->hub, resource)
            : (texel_layout){info, {{.width = 1, .height = 1, .depth = 1, .size = info.size}}, 1, info.size};
    uint8_t *bytes =
        kernel == KERNEL_FILL_BUFFER || kernel == KERNEL_FILL_TEXTURE ? allocate(info.size + 3) : NULL;
    if (bytes)
        pattern_bytes(bytes, info.size, args->is_float, args->seed);
    self->ops->move_texels(self, resource, &layout, bytes);
    free(bytes);
}

int64_t tester_first_wrong_byte(tester *self, uint32_t seed) {
    uint64_t size = self->snapshot_of.size;
    self->ops->finish(self);
    const uint8_t *got = self->ops->snapshot(self, size);
    uint8_t *expected = allocate(size + 3);
    pattern_bytes(expected, size, self->snapshot_of.format == GBT_FORMAT_RGBA32_FLOAT, seed);
    int64_t wrong = -1;
    if (memcmp(got, expected, size) != 0)
        for (wrong = 0; got[wrong] == expected[wrong];)
            wrong++;
    free(expected);
    return wrong;
}

static uint8_t *pattern_of(const texel_layout *layout, uint32_t seed) {
    uint8_t *bytes = allocate(layout->size);
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++)
        texel_pattern(piece, seed, bytes + piece->offset);
    return bytes;
}

void tester_put_texels(tester *self, gbt_resource texture, uint32_t seed) {
    texel_layout layout = texel_layout_of(self->hub, texture);
    uint8_t *bytes = pattern_of(&layout, seed);
    reserve_snapshot(self, layout.size);
    self->ops->move_texels(self, texture, &layout, bytes);
    free(bytes);
}

void tester_get_texels(tester *self, gbt_resource texture) {
    texel_layout layout = texel_layout_of(self->hub, texture);
    reserve_snapshot(self, layout.size);
    self->ops->move_texels(self, texture, &layout, NULL);
}

int64_t tester_first_wrong_texel_byte(tester *self, gbt_resource texture, uint32_t seed) {
    texel_layout layout = texel_layout_of(self->hub, texture);
    self->ops->finish(self);
    const uint8_t *got = self->ops->snapshot(self, layout.size);
    uint8_t *expected = pattern_of(&layout, seed);
    int64_t wrong = -1;
    for (const texel_piece *piece = layout.pieces; wrong < 0 && piece < layout.pieces + layout.count; piece++)
        if (memcmp(got + piece->offset, expected + piece->offset, piece->size) != 0)
            for (wrong = (int64_t)piece->offset; got[wrong] == expected[wrong];)
                wrong++;
    free(expected);
    return wrong;
}

void tester_fill_part(tester *self, gbt_resource texture, const texel_piece *piece, uint32_t layer,
                      uint32_t seed) {
    pattern_args args = {piece->width, piece->height, piece->width * piece->height, seed, false, piece->plane,
                         piece->level, layer};
    self->ops->run(self, KERNEL_FILL_TEXTURE, texture, &args, 1);
}

const uint32_t *tester_sample(tester *self, gbt_resource texture, const texel_piece *piece, uint32_t layer) {
    gbt_number number = format_info(piece->format).number;
    pattern_args args = {piece->width,          piece->height, piece->width * piece->height,
                         .plane = piece->plane, piece->level,  layer};
    uint64_t size = (uint64_t)args.count * 4 * sizeof(uint32_t);
    reserve_snapshot(self, size);
    self->ops->run(self,
                   number == GBT_NUMBER_UINT   ? KERNEL_SAMPLE_UINT
                   : number == GBT_NUMBER_SINT ? KERNEL_SAMPLE_SINT
                                               : KERNEL_SAMPLE_FLOAT,
                   texture, &args, 1);
    self->ops->finish(self);
    return self->ops->snapshot(self, size);
}
