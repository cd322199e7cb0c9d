/* A forked child does not hang, and neither harms nor holds what is its parent's. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fixtures/harness.h"

static bool names_the_fork(gbt_status status) {
    return status != GBT_OK && strstr(gbt_last_error()->message, "fork");
}

static void expect_of_child(bool (*check)(const tester *, gbt_resource), const tester *self,
                            gbt_resource resource) {
    int ending;
    pid_t child = fork();
    if (!child) {
        alarm(20);
        _exit(!check(self, resource));
    }
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
}

static bool is_refused_everything(const tester *self, gbt_resource resource) {
    gbt_hub *own;
    gbt_port *port;
    gbt_resource made;
    return names_the_fork(gbt_acquire(self->port, &resource, 1, GBT_WRITE)) &&
           names_the_fork(gbt_port_finish(self->port)) &&
           names_the_fork(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4), &made)) &&
           names_the_fork(gbt_resource_destroy(hub, resource)) && names_the_fork(gbt_hub_destroy(hub)) &&
           gbt_hub_create(NULL, &own) == GBT_OK && names_the_fork(make_port(own, self->api, &port));
}

CASE(a_child_is_refused_its_parents_hub_and_drivers) {
    tester *testers[API_COUNT];
    include_opencl();
    size_t count = need_all(testers);
    gbt_resource texture = new_texture(8, 8);
    for (size_t i = 0; i + 1 < count; i++) {
        write_pattern(testers[i], texture, 1);
        expect_of_child(is_refused_everything, testers[i], texture);
        expect_pattern(testers[count - 1], texture, 1);
    }
}

static bool works_on_the_host(const tester *self, gbt_resource resource) {
    (void)self;
    gbt_hub *own;
    gbt_port *host;
    uint32_t word = 7, read = 0;
    return gbt_hub_create(NULL, &own) == GBT_OK && gbt_host_attach(own, NULL, &host) == GBT_OK &&
           gbt_buffer_create(own, GBT_DESC(gbt_buffer_desc, .size = 4), &resource) == GBT_OK &&
           gbt_host_write(host, resource, 0, &word, 4) == GBT_OK &&
           gbt_host_read(host, resource, 0, &read, 4) == GBT_OK && read == word &&
           gbt_hub_destroy(own) == GBT_OK;
}

CASE(a_child_may_use_a_hub_of_its_own) {
    expect_of_child(works_on_the_host, need(GBT_API_VULKAN), 0);
}

static void *fork_and_wait(void *ending) {
    pid_t child = fork();
    if (!child)
        _exit(0);
    waitpid(child, ending, 0);
    return NULL;
}

/* NVIDIA's driver locks itself for a fork, and wants that lock at a thread's first call of EGL or GLX. */
CASE(a_thread_that_has_never_used_opengl_can_fork) {
    need(GBT_API_OPENGL);
    pthread_t thread;
    int ending = -1;
    assert_int_equal(pthread_create(&thread, NULL, fork_and_wait, &ending), 0);
    pthread_join(thread, NULL);
    assert_int_equal(ending, 0);
}

GROUP(fork, TEST(a_child_is_refused_its_parents_hub_and_drivers), TEST(a_child_may_use_a_hub_of_its_own),
      TEST(a_thread_that_has_never_used_opengl_can_fork))
