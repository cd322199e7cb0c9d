/* 4K frames from one CUDA context to another through pinned host memory, on two streams in turns. The second
 * context is on a second GPU if there is one. */
#include "bench/rig.h"

extern const blob step_module;

enum {
    BATCH = 8,
    SLOTS = 2,
    FRAME_SIZE = FRAME_WIDTH * FRAME_HEIGHT * 4,
    LAST_WORD = FRAME_SIZE - 4
};

/* The producer's context, or the consumer's. */
typedef struct side {
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUstream streams[SLOTS];
    gbt_port *ports[SLOTS];
    CUdeviceptr frames[SLOTS]; /* these two are the baseline's */
    CUevent copied[SLOTS];
} side;

typedef struct way {
    contender base;
    const side *producer, *consumer;
    uint32_t next;
    CUdeviceptr sums; /* the consumer's, one for each slot */
    gbt_resource shared[SLOTS];
    void *pinned[SLOTS];
} way;

static void produce(const way *own, uint32_t slot, CUdeviceptr frame) {
    cu_launch(own->producer->kernel, own->producer->streams[slot], 1, 1, 2, 1,
              &(many_pointers){{frame, frame + LAST_WORD}});
}

static void consume(const way *own, uint32_t slot, CUdeviceptr frame) {
    cu_launch(own->consumer->kernel, own->consumer->streams[slot], 1, 1, 1, 1,
              &(many_pointers){{own->sums + slot * sizeof(uint32_t), frame, frame + LAST_WORD}});
}

static void library_trip(contender *self) {
    way *own = (way *)self;
    uint32_t slot = own->next++ % SLOTS;
    gbt_port *from = own->producer->ports[slot], *to = own->consumer->ports[slot];
    gbt_resource *frame = &own->shared[slot];
    CU(cuCtxSetCurrent, own->producer->context);
    must(gbt_acquire(from, frame, 1, GBT_WRITE));
    produce(own, slot, gbt_cuda_pointer(from, *frame));
    must(gbt_release(from, frame, 1));

    CU(cuCtxSetCurrent, own->consumer->context);
    must(gbt_acquire(to, frame, 1, GBT_READ));
    consume(own, slot, gbt_cuda_pointer(to, *frame));
    must(gbt_release(to, frame, 1));
}

static void hand_written_trip(contender *self) {
    way *own = (way *)self;
    const side *from = own->producer, *to = own->consumer;
    uint32_t slot = own->next++ % SLOTS;
    CUdeviceptr pinned = (uintptr_t)own->pinned[slot];
    CU(cuCtxSetCurrent, from->context);
    produce(own, slot, from->frames[slot]);
    CU(cuStreamWaitEvent, from->streams[slot], to->copied[slot], 0);
    CU(cuMemcpyAsync, pinned, from->frames[slot], FRAME_SIZE, from->streams[slot]);
    CU(cuEventRecord, from->copied[slot], from->streams[slot]);

    CU(cuCtxSetCurrent, to->context);
    CU(cuStreamWaitEvent, to->streams[slot], from->copied[slot], 0);
    CU(cuMemcpyAsync, to->frames[slot], pinned, FRAME_SIZE, to->streams[slot]);
    CU(cuEventRecord, to->copied[slot], to->streams[slot]);
    consume(own, slot, to->frames[slot]);
}

static void finish(contender *self) {
    for (size_t slot = 0; slot < SLOTS; slot++)
        CU(cuStreamSynchronize, ((way *)self)->consumer->streams[slot]);
}

static CUdeviceptr zeroed(size_t size) {
    CUdeviceptr memory;
    CU(cuMemAlloc, &memory, size);
    CU(cuMemsetD32Async, memory, 0, size / 4, NULL);
    CU(cuStreamSynchronize, NULL);
    return memory;
}

/* Leaves the context current. */
static side open_side(gbt_hub *hub, CUcontext context, const char *kernel) {
    CU(cuCtxSetCurrent, context);
    side made = {context, cu_module(&step_module)};
    made.kernel = cu_function(made.module, kernel);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        must(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, GBT_CUDA_MAKE_STREAM, context), &made.ports[slot]));
        made.streams[slot] = gbt_cuda_stream(made.ports[slot]);
        made.frames[slot] = zeroed(FRAME_SIZE);
        CU(cuEventCreate, &made.copied[slot], CU_EVENT_DISABLE_TIMING);
    }
    return made;
}

static void expect_sums(const way *own) {
    uint32_t sums[SLOTS], word = 0, expected = 0;
    CU(cuMemcpyDtoH, sums, own->sums, sizeof sums);
    for (uint32_t i = 0; i < own->next / SLOTS; i++) {
        word = cuda_step(word);
        expected = fold_step(expected, word, word);
    }
    if (sums[0] != expected || sums[1] != expected)
        die("frames between two contexts gave 0x%08x and 0x%08x, not 0x%08x", sums[0], sums[1], expected);
}

void bench_cross_device(rig *bench, bench_row *rows) {
    /* With no Vulkan, two contexts share nothing even on one GPU. */
    gbt_hub *hub;
    must(gbt_hub_create(
        GBT_DESC(gbt_hub_desc, .flags = GBT_HUB_NO_PEER_COPY, .disabled_apis = GBT_API_BIT(GBT_API_VULKAN)),
        &hub));
    CUcontext contexts[2];
    CUdevice first;
    int devices;
    CU(cuCtxGetDevice, &first);
    CU(cuDeviceGetCount, &devices);
    for (int i = 0; i < 2; i++) {
        CU(cuCtxCreate_v2, &contexts[i], 0, (first + i) % devices);
        cu_leave();
    }
    side producer = open_side(hub, contexts[0], "step_many"), consumer = open_side(hub, contexts[1], "fold");
    way library = {
        {library_trip, .finish = finish}, &producer, &consumer, .sums = zeroed(SLOTS * sizeof(uint32_t))};
    way by_hand = {{hand_written_trip, .finish = finish},
                   &producer,
                   &consumer,
                   .sums = zeroed(SLOTS * sizeof(uint32_t))};
    for (size_t slot = 0; slot < SLOTS; slot++) {
        must(gbt_buffer_create(
            hub, GBT_DESC(gbt_buffer_desc, .size = FRAME_SIZE, .flags = GBT_RESOURCE_ALLOW_COPY),
            &library.shared[slot]));
        CU(cuMemHostAlloc, &by_hand.pinned[slot], FRAME_SIZE, CU_MEMHOSTALLOC_PORTABLE);
    }

    contender *contenders[] = {&library.base, &by_hand.base};
    measure(bench, contenders, COUNT_OF(contenders), BATCH);
    fill_row(&rows[ROW_CROSS_DEVICE_4K], library.base.us, by_hand.base.us);
    expect_sums(&library);
    expect_sums(&by_hand);
    gbt_counters counters = hub_counters(hub);
    if (counters.host_waits || counters.bytes_copied != 2 * library.base.trips * FRAME_SIZE)
        die("the library waited on the host, or did not move each frame down and up once");

    must(gbt_hub_destroy(hub));
    CU(cuCtxSetCurrent, gbt_cuda_context(bench->cuda));
    for (int i = 0; i < 2; i++)
        CU(cuCtxDestroy, contexts[i]); /* with all that was made in it */
}
