/* A kernel, then an OpenGL shader, each stepping a counter in every one of 1 or 16 buffers. */
#include "bench/rig.h"
#include "support/foreign.h"

extern const shader step_shader, step_16_shader;

enum {
    BATCH = 24,
    BUFFER_SIZE = 4096
};

typedef struct way {
    contender base;
    const rig *bench;
    CUfunction kernel;
    GLuint program;
    uint32_t count;
    GLuint names[MANY_BUFFERS];
    gbt_resource shared[MANY_BUFFERS];           /* the library's way */
    CUgraphicsResource registered[MANY_BUFFERS]; /* the baseline's */
} way;

static void dispatch(const way *own) {
    gl.UseProgram(own->program);
    gl.BindBuffersBase(GL_SHADER_STORAGE_BUFFER, 0, (GLsizei)own->count, own->names);
    gl.DispatchCompute(1, 1, 1);
}

static void library_trip(contender *self) {
    const way *own = (way *)self;
    const rig *bench = own->bench;
    many_pointers pointers;
    must(gbt_acquire(bench->cuda, own->shared, own->count, GBT_WRITE));
    for (uint32_t i = 0; i < own->count; i++)
        pointers.at[i] = gbt_cuda_pointer(bench->cuda, own->shared[i]);
    cu_launch(own->kernel, bench->stream, 1, 1, own->count, 1, &pointers);
    must(gbt_release(bench->cuda, own->shared, own->count));

    must(gbt_acquire(bench->opengl, own->shared, own->count, GBT_WRITE));
    dispatch(own);
    must(gbt_release(bench->opengl, own->shared, own->count));
}

static void mapping_trip(contender *self) {
    way *own = (way *)self;
    CUstream stream = own->bench->stream;
    many_pointers pointers;
    CU(cuGraphicsMapResources, own->count, own->registered, stream);
    for (uint32_t i = 0; i < own->count; i++) {
        CUdeviceptr pointer;
        size_t size;
        CU(cuGraphicsResourceGetMappedPointer, &pointer, &size, own->registered[i]);
        pointers.at[i] = pointer;
    }
    cu_launch(own->kernel, stream, 1, 1, own->count, 1, &pointers);
    CU(cuGraphicsUnmapResources, own->count, own->registered, stream);
    dispatch(own);
}

static const uint8_t zeros[BUFFER_SIZE];

static gbt_resource adopted_buffer(const rig *bench) {
    gbt_port *ports[] = {bench->cuda, bench->host};
    gbt_resource buffer;
    GLuint name;
    gl.CreateBuffers(1, &name);
    gl.NamedBufferData(name, BUFFER_SIZE, zeros, GL_DYNAMIC_COPY);
    must(gbt_opengl_adopt_buffer(bench->opengl, name,
                                 GBT_DESC(gbt_adopt_desc, .ports = ports, .port_count = COUNT_OF(ports),
                                          .done = gl_buffer_destroy, .user = as_pointer(name)),
                                 &buffer));
    return buffer;
}

static void compare(const rig *bench, const shader *code, uint32_t count, bool adopted, bench_row *row) {
    typedef CUresult register_fn(CUgraphicsResource *, GLuint, unsigned);
    register_fn *register_buffer =
        (register_fn *)load_function(LIBRARY("libcuda.so.1", "nvcuda.dll"), "cuGraphicsGLRegisterBuffer");

    way library = {
        {library_trip}, bench, cu_function(bench->module, "step_many"), gl_compute_program(code), count};
    way mapping = library;
    mapping.base.trip = mapping_trip;
    gl.CreateBuffers((GLsizei)count, mapping.names);
    for (uint32_t i = 0; i < count; i++) {
        library.shared[i] = adopted ? adopted_buffer(bench) : rig_buffer(bench, bench->opengl, BUFFER_SIZE);
        library.names[i] = gbt_opengl_buffer(bench->opengl, library.shared[i]);
        gl.NamedBufferData(mapping.names[i], BUFFER_SIZE, zeros, GL_DYNAMIC_COPY);
        cu_must(register_buffer(&mapping.registered[i], mapping.names[i], 0), "cuGraphicsGLRegisterBuffer");
    }

    contender *contenders[] = {&library.base, &mapping.base};
    measure(bench, contenders, COUNT_OF(contenders), BATCH);
    fill_row(row, library.base.us, mapping.base.us);

    gl.MemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t value;
        gl.GetNamedBufferSubData(mapping.names[i], 0, sizeof value, &value);
        expect_after_trips("map and unmap", value, 0, mapping.base.trips);
        expect_counter(bench, library.shared[i], library.base.trips);
        CU(cuGraphicsUnregisterResource, mapping.registered[i]);
        must(gbt_resource_destroy(bench->hub, library.shared[i]));
    }
    gl.DeleteBuffers((GLsizei)count, mapping.names);
    gl.DeleteProgram(library.program);
    gl_must_be_clean("a benchmark");
}

void bench_cuda_opengl(rig *bench, bench_row *rows) {
    compare(bench, &step_shader, 1, false, &rows[ROW_CUDA_OPENGL]);
    compare(bench, &step_16_shader, MANY_BUFFERS, false, &rows[ROW_CUDA_OPENGL_16]);
    compare(bench, &step_shader, 1, true, &rows[ROW_OPENGL_REGISTERED]);
}
