/* Gives the library a thunk for each driver function that it looks up. */
#ifndef TESTS_DRIVER_FAULTS_H
#define TESTS_DRIVER_FAULTS_H

#include "thunks.h"

/* Vulkan's functions get one only while this is set, and the rest always, as they are looked up once. */
extern bool vulkan_has_thunks;

#endif
