/* Makes one of the library's calls to a real driver fail, as if memory had run out. It reaches error paths,
 * and says nothing about a driver that really fails. */
#ifndef TESTS_DRIVER_FAULTS_H
#define TESTS_DRIVER_FAULTS_H

#include <stdbool.h>

/* Both with no port attached. Between them, each call that can fail is counted. */
void driver_faults_begin(bool is_on_cpu);
void driver_faults_end(void);

extern _Thread_local unsigned long driver_calls;
/* The call with this count fails; 0 for none. */
extern _Thread_local unsigned long failing_driver_call;
extern _Thread_local const char *failed_driver_call;
/* Those of OpenCL and CUDA that the library has made, less those that it has released. Vulkan's are counted
 * by its validation layer. */
extern _Atomic long driver_objects;

#endif
