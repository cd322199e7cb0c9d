/* Gives the library a thunk for each driver function that it looks up. */
#ifndef TESTS_DRIVER_FAULTS_H
#define TESTS_DRIVER_FAULTS_H

#include "thunks.h"

/* Vulkan's functions get one only while this is set, and the rest always, as they are looked up once. */
extern bool vulkan_has_thunks;
/* While set, it is asked for a function to take each one's place, and may give NULL. */
extern function (*find_stand_in)(const char *name, function real);

#endif
