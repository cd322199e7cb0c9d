/** @file
 * This header declares the launch of whole CUDA graphs on any device port.
 *
 * A graph is CUDA work that was captured from a stream, such as calls of cuBLAS, cuDNN or CUB. On a Vulkan
 * port with GBT_VULKAN_INLINE_KERNELS, the graph runs inside the Vulkan queue if every node is known to work
 * there. Otherwise the whole graph runs on a CUDA stream of the library's, in the port's order. Both routes
 * give the same bytes.
 *
 * Graphs need NVIDIA's driver 550 or later. To run one inline, the library loads CUPTI, the CUDA toolkit's
 * profiling library, which has the kernels' machine code. A graph is destroyed with its hub. */
#ifndef GPUBATON_GRAPH_H
#define GPUBATON_GRAPH_H

#include <gpubaton/kernel.h>

#ifdef __cplusplus
extern "C" {
#endif

/* CUDA's CUgraph and cudaGraph_t point to this struct. */
struct CUgraph_st;
struct VkCommandBuffer_T;

/** A graph is a CUDA graph together with the resources that it uses. */
typedef struct gbt_graph gbt_graph;

/** This descriptor holds the arguments of gbt_graph_create(). */
typedef struct gbt_graph_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This is the length of `uses`. */
    uint32_t use_count;
    /** This is your CUgraph or cudaGraph_t. You may change or destroy it after the call, but keep the modules
     * and libraries that its kernels come from. */
    struct CUgraph_st *graph;
    /** These uses add to what the library finds, as in gbt_graph_set_uses(). */
    const gbt_use *uses;
    /** Messages use this name for the graph. */
    const char *label;
} gbt_graph_desc;

/** Makes a graph from a CUDA graph, and finds the resources that its nodes' parameters point into. If a
 * parameter points to a table of pointers, the call also finds the resources that those point into. The graph
 * keeps all these resources until it is destroyed.
 *
 * @param cuda is a port of the CUDA context in which the graph was captured. The graph can be launched for as
 * long as that context has a port.
 * @param desc names the CUDA graph.
 * @param graph receives the new graph.
 * @errors GBT_ERROR_UNSUPPORTED means that NVIDIA's driver is older than 550, or that a node points into a
 * resource that CUDA registers. The errors of gbt_graph_set_uses() can occur too.
 * @threads Only one thread at a time may use the port.
 * @blocking The call instantiates the graph in CUDA, and waits for the port and for earlier writes of the
 * graph's resources. So make graphs at start-up. */
GBT_EXPORT gbt_status gbt_graph_create(gbt_port *cuda, const gbt_graph_desc *desc, gbt_graph **graph);

/** Destroys a graph. Launches that are already submitted still run.
 *
 * @param graph is the graph to destroy. NULL is ignored.
 * @errors Only the common errors can occur.
 * @threads No other thread may be using the graph.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_graph_destroy(gbt_graph *graph);

/** Finds the graph's resources again, and replaces the uses that you stated before. Call this after you adopt
 * memory that the graph points into.
 *
 * A resource that the library finds counts as written, unless you state another mode. You must also state
 * each resource that the library cannot find: a texture, or a buffer whose address you store in a table
 * after gbt_graph_create(), or in a table that only another table points to.
 *
 * @param graph is the graph.
 * @param uses gives a resource and a mode for each use. The states must be 0.
 * @param count is the length of `uses`.
 * @errors GBT_ERROR_BAD_ARGUMENT means that `count` is 0 and that a node hides which memory it uses, as a
 * conditional node does. GBT_ERROR_PORT_LOST means that the graph's CUDA context has no port any more.
 * @threads No other thread may be using the graph.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_graph_set_uses(gbt_graph *graph, const gbt_use *uses, uint32_t count);

/** This struct describes a graph. Its arrays last until gbt_graph_set_uses() or the graph's end. */
typedef struct gbt_graph_info {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The graph and its child graphs have this many nodes that do work. */
    uint32_t node_count;
    /** A launch uses these resources. You can pass the array to gbt_vulkan_submit() or gbt_acquire_uses(). */
    const gbt_use *uses;
    /** The nodes' parameters and tables hold these CUDA pointers, in rising order. */
    const uint64_t *pointers;
    /** These are the pointers that lie in no resource. The library orders no use of such memory. */
    const uint64_t *outside_pointers;
    /** This is the length of `uses`. */
    uint32_t use_count;
    /** This is the length of `pointers`. */
    uint32_t pointer_count;
    /** This is the length of `outside_pointers`. */
    uint32_t outside_pointer_count;
    /** This field must be 0. */
    uint32_t reserved;
} gbt_graph_info;

/** Describes a graph.
 *
 * @param graph is the graph.
 * @param info receives the description.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT gbt_status gbt_graph_get_info(gbt_graph *graph, gbt_graph_info *info);

/** Launches a graph. The graph runs after the port's earlier work on its resources, and before the port's
 * later work on them. If the port does not hold a resource, the call acquires and releases it.
 *
 * @param port is any port but a host port.
 * @param graph is the graph.
 * @param flags is GBT_LAUNCH_INLINE_ONLY, GBT_LAUNCH_NO_INLINE or 0.
 * @errors GBT_ERROR_UNSUPPORTED means that the graph has to run inline and cannot, or that CUDA's pointers
 * are to a copy of a resource. GBT_ERROR_DEVICE_MISMATCH means that the graph is for another device.
 * GBT_ERROR_PORT_LOST can mean that the graph's CUDA context has no port any more. GBT_ERROR_NOT_ACQUIRED
 * means that the graph writes a resource which the port holds for reading. The errors of gbt_acquire() can
 * occur too.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current. Several
 * threads may launch one graph.
 * @blocking The first launch on a Vulkan device loads the code, which may wait for CUDA's work. Otherwise the
 * call blocks only where a hand-off would. */
GBT_EXPORT gbt_status gbt_graph_launch(gbt_port *port, gbt_graph *graph, uint32_t flags);

/** Tells the route that gbt_graph_launch() would take, and launches nothing. The call does the slow part of
 * the first launch.
 *
 * @param port is any port but a host port.
 * @param graph is the graph.
 * @param flags is as for gbt_graph_launch().
 * @param route receives the route. Its `sync` is GBT_SYNC_INLINE for the port's own queue. Otherwise its
 *   `sync_reason` names the first node that cannot run inline, and the remedy.
 * @errors The call gives the error that gbt_graph_launch() would give, but does not check who holds the
 * resources.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The first call for a Vulkan device loads the code, which may wait for CUDA's work. */
GBT_EXPORT gbt_status gbt_graph_query(gbt_port *port, gbt_graph *graph, uint32_t flags, gbt_route *route);

/** Records an inline launch of a graph, with its barriers, into your command buffer.
 *
 * The call acquires nothing. List the graph's uses in gbt_vulkan_submit(), which checks that you do, or hold
 * them while you submit the commands yourself. Keep the graph until your last submit, and bind your own
 * compute pipeline again after the launch.
 *
 * @param port is a Vulkan port that can run inline kernels.
 * @param commands is a command buffer that is recording, outside a render pass.
 * @param graph is the graph.
 * @errors GBT_ERROR_UNSUPPORTED means that the graph cannot run inline, and the message says why. The other
 * errors of gbt_graph_query() can occur too.
 * @threads Only one thread at a time may use the port.
 * @blocking The call blocks only where gbt_graph_query() would. */
GBT_EXPORT gbt_status gbt_vulkan_record_graph(gbt_port *port, struct VkCommandBuffer_T *commands,
                                              gbt_graph *graph);

/** This struct says where the results of a graph's two routes differ. */
typedef struct gbt_graph_difference {
    uint32_t struct_size;  /**< Set this to the size of the struct. */
    uint32_t reserved;     /**< This field must be 0. */
    uint64_t byte_count;   /**< This many bytes differ in all. If this is 0, so are the other fields. */
    gbt_resource resource; /**< This is the first buffer that differs. */
    uint64_t offset;       /**< That buffer's first different byte lies at this offset. */
} gbt_graph_difference;

/** Runs a graph on a CUDA stream and then inline, from the same contents, and compares the buffers that it
 * writes. The buffers get their old contents back. A graph that adds floats atomically can differ between any
 * two runs.
 *
 * @param port is a Vulkan port on which the graph runs inline.
 * @param graph is the graph.
 * @param difference receives the result.
 * @errors The errors of gbt_graph_launch() with GBT_LAUNCH_INLINE_ONLY can occur.
 * @threads Only one thread at a time may use the port.
 * @blocking The call waits for the port, and copies the buffers to and from host memory of three times their
 *   size. */
GBT_EXPORT gbt_status gbt_graph_check(gbt_port *port, gbt_graph *graph, gbt_graph_difference *difference);

#ifdef __cplusplus
}
#endif
#endif
