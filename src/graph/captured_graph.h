/* The files of graphs share this. With the public header's name, abidiff would take its structs for public.
 */
#pragma once

#include <gpubaton/graph.h>

#include "kernel/module.h"

enum {
    GBTI_GRAPH_REASON_SIZE = 512
};

/* An address that a node's parameters hold, or that the node can reach from one. */
typedef struct gbti_graph_pointer {
    uint64_t address;
    uint32_t node;   /* its index */
    uint32_t offset; /* in the parameters */
    bool is_shared;  /* it lies in a resource */
    bool is_stored;  /* it is in a table, to which that parameter points */
} gbti_graph_pointer;

typedef struct gbti_graph_pointers {
    gbti_graph_pointer *items;
    uint32_t count, capacity;
} gbti_graph_pointers;

/* What gbt_graph_set_uses finds. */
typedef struct gbti_graph_memory {
    gbti_graph_pointers pointers;            /* by address */
    uint64_t *addresses, *outside_addresses; /* each once; they share one allocation */
    uint32_t address_count, outside_count;
    gbt_use *uses; /* each has a reference */
    uint32_t use_count;
} gbti_graph_memory;

/* What a kernel node's machine code is, and needs. */
typedef struct gbti_node_code {
    gbt_module *module; /* NULL if the code was not shown */
    gbti_survey survey;
} gbti_node_code;

/* How the graph runs on one port. */
typedef struct gbti_graph_plan {
    struct gbti_graph_plan *next;
    uint64_t port;                       /* its serial */
    char reason[GBTI_GRAPH_REASON_SIZE]; /* why not inline, or empty */
    gbti_launch launches[];              /* a chain, which has at least one */
} gbti_graph_plan;

struct gbt_graph {
    gbti_hub_child child;
    gbt_hub *hub;
    gbt_device_info device;
    gbti_graph_contents contents; /* its nodes are in the order of their stages */
    gbti_graph_pointers stored;   /* what its tables held when it was made */
    gbti_graph_memory memory;
    /* hub.lock guards these two. */
    gbti_context *context; /* CUDA's, or NULL once that has closed */
    gbti_graph_plan *plans;
    /* This lock covers making a plan, and so the fields below. */
    gbti_mutex lock;
    gbti_node_code *code; /* for each node, once a plan has needed it */
    gbt_module **modules;
    uint32_t module_count;
    gbt_module *rows_module;
    char label[GBTI_LABEL_SIZE];
};

/* graph.c */
/* Names the graph, and the port unless that is NULL, in the error if `status` is one. */
gbt_status gbti_blame_graph(gbt_status status, const gbt_graph *graph, const gbt_port *port);
/* Gives the graph's CUDA context, or fails if that has closed. */
gbt_status gbti_graph_context(gbt_graph *graph, gbti_context **context);
/* Writes the node's number and name, then `reason`, into GBTI_GRAPH_REASON_SIZE bytes. */
void gbti_graph_node_explain(const gbti_graph_node *node, const char *reason, char *text);

/* pointers.c */
gbt_status gbti_graph_pointers_add(gbti_graph_pointers *list, gbti_graph_pointer pointer);
/* Fills in the pointers and the addresses. */
gbt_status gbti_graph_find_pointers(gbti_context *context, const gbt_graph *graph, gbti_graph_memory *memory);

/* tables.c: waits for the port, and adds the pointers that are stored where those of `memory` point. */
gbt_status gbti_graph_search_tables(gbt_port *cuda, const gbti_graph_memory *memory,
                                    gbti_graph_pointers *found);

/* uses.c */
gbt_status gbti_graph_find_memory(gbt_graph *graph, const gbt_use *stated, uint32_t count,
                                  gbti_graph_memory *memory);
/* `hub` gets the references back, unless it is NULL because it is ending. */
void gbti_graph_memory_free(gbt_hub *hub, gbti_graph_memory *memory);

/* code.c, under the graph's lock: fills in graph->code. GBT_ERROR_UNSUPPORTED says why the code cannot be
 * had. */
gbt_status gbti_graph_read_code(gbt_graph *graph);
/* The node's function in the port's context. */
gbt_status gbti_graph_function(gbt_graph *graph, uint32_t index, const gbt_port *port, void **function);

/* plan.c */
gbt_status gbti_graph_plan_get(gbt_graph *graph, gbt_port *port, const gbti_graph_plan **plan);
/* Drops the plans of the ports that were detached or, with `all`, every plan. */
void gbti_graph_plans_drop(gbt_graph *graph, bool all);
