#pragma once

#include "core/state/objects.h"

/* Locked. */
gbti_adoption *gbti_adoption_find(const gbt_port *port, const gbti_foreign *foreign);
/* Locked. */
void gbti_adoption_enter(gbti_adoption *adoption);
/* Locked. Reserves a callback, which counts once it is confirmed. *out is NULL if the descriptor has none. */
gbt_status gbti_adoption_add_callback(gbti_adoption *adoption, const gbt_adopt_desc *desc,
                                      gbti_callback **out);
/* Locked. */
void gbti_callback_confirm(gbti_callback *callback);
/* Locked. */
void gbti_adoption_set_retired(gbti_adoption *adoption, bool is_retired);
/* Locked. Parts the adoption from its resource and from the hub's maps. */
void gbti_adoption_leave(gbti_adoption *adoption);
/* Tells the caller that the library is done with the object, and frees the adoption. */
void gbti_adoption_end(gbti_adoption *adoption);
