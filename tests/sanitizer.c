/* Linked into programs under AddressSanitizer, so that leak checks can stay on with real drivers. */
#include <dlfcn.h>

/* An unloaded driver's blocks would all look leaked, and have no name to suppress them by. */
int dlclose(void *handle) {
    (void)handle;
    return 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void) {
    return "leak:_dri.so\nleak:libEGL_\nleak:libGLX_\nleak:libvulkan_lvp\nleak:libLLVM\nleak:libnvidia-\n"
           "leak:libcuda.so\nleak:libVkLayer_\nleak:libpocl\nleak:libclang\nleak:libOpenCL\n";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}

/* CUDA needs the address range that the sanitizer would protect. And the sanitizer guesses the extent of a
 * driver's thread-local block from its address, so that now and then the leak check crashes. */
const char *__asan_default_options(void) {
    return "protect_shadow_gap=0:allocator_may_return_null=1:intercept_tls_get_addr=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */
