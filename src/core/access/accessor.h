#pragma once

#include "core/base/backend.h"

typedef enum gbti_asked_kind {
    GBTI_ASK_BUFFER,
    GBTI_ASK_TEXTURE,
    GBTI_ASK_TILED,  /* a texture that is not linear */
    GBTI_ASK_POINTER /* a buffer, or a linear texture */
} gbti_asked_kind;

/* What an accessor needs of a resource. */
typedef struct gbti_asked {
    gbt_api api;
    gbti_asked_kind kind;
    gbt_usage usage;
    const gbti_part *part; /* NULL for the whole */
    bool at_any_time;      /* even where views exist only while they are held */
} gbti_asked;

/* Is given the port's view of the plane asked for, under the hub's lock, since another thread may destroy it.
 */
typedef gbt_status gbti_view_reader(gbti_view *view, const gbti_part *part, void *out);
gbt_status gbti_view_read(gbt_port *port, gbt_resource resource, const gbti_asked *asked,
                          gbti_view_reader *read, void *out);
