#pragma once

#include "core/base/backend.h"

typedef enum gbti_asked_kind {
    GBTI_ASK_BUFFER,
    GBTI_ASK_TEXTURE,
    GBTI_ASK_TILED,  /* The texture must not be linear. */
    GBTI_ASK_POINTER /* The resource must be a buffer or a linear texture. */
} gbti_asked_kind;

/* This struct says what an accessor needs of a resource. */
typedef struct gbti_asked {
    gbt_api api;
    gbti_asked_kind kind;
    gbt_usage usage;
    const gbti_part *part; /* NULL asks for the whole resource. */
    bool at_any_time;      /* No hold is needed, even where a view exists only during a hold. */
} gbti_asked;

/* A reader is given the port's view of the plane that was asked for. The reader runs under hub.lock, since
 * another thread may destroy the view. */
typedef gbt_status gbti_view_reader(gbti_view *view, const gbti_part *part, void *out);
gbt_status gbti_view_read(gbt_port *port, gbt_resource resource, const gbti_asked *asked,
                          gbti_view_reader *read, void *out);
