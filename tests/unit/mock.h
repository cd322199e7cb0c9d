/* A backend with no driver. A test gives each context its capabilities, reads back the calls that the core
 * made, and lets calls fail. It shows the core's decisions, and nothing about hardware. */
#pragma once

#include "backend/core_calls.h"

enum {
    MOCK_PRIVATE = 8, /* the API of the private device */
    MOCK_RED,
    MOCK_BLUE,
    MOCK_API_END,
    MOCK_HANDLE_NEW = 1 << 20 /* a kind of handle that the library has never heard of */
};

typedef struct mock_desc {
    gbt_api api;
    const char *label; /* of the port, and of its context in the record of calls */
    gbti_caps caps;
    uint8_t device, driver; /* the first byte of each UUID; a device of 0 has none */
    bool is_thread_bound;   /* it is current only while mock_make_current says so */
    bool has_no_textures;
    gbt_port *beside; /* if given, the port is another queue of that one's context */
} mock_desc;

/* What a context of a GPU's API has at best. */
#define MOCK_SHARING .imports = GBTI_HANDLE_OPAQUE, .shares_timelines = true, .shares_binaries = true

/* These may be changed before the first attach, and are reset for each test. */
extern gbti_backend mock_backends[MOCK_API_END];
extern gbti_private_api mock_private_api;
extern gbti_handle_kind mock_new_kind;
extern bool mock_has_private_device;

void mock_reset(void);
gbt_status mock_attach(gbt_hub *hub, const mock_desc *desc, gbt_port **port);
void mock_make_current(gbt_port *port, bool is_current);
/* While a queue is stalled, nothing that is submitted to it completes. */
void mock_stall(gbt_port *port, bool is_stalled);
/* The next `times` calls whose record would start with `call` fail. */
void mock_fail(const char *call, gbt_status status, unsigned times);
/* Adopts a buffer of the port's. `reason` says why it cannot be copied, or is NULL. */
gbt_status mock_adopt(gbt_port *port, uint32_t exports, const char *reason, const gbt_adopt_desc *desc,
                      gbt_resource *buffer);
/* The port's view of the memory, or NULL. */
uint32_t *mock_words(gbt_port *port, gbt_resource resource);

/* The calls since the last time that this was asked, with "; " between them. */
const char *mock_calls(void);
/* The views, semaphores and contexts that are alive. */
int mock_objects(void);
