/* A process exports a buffer, and its child adds one to a word in it. The child inherits the handle here;
 * unrelated processes send it over a Unix socket, with SCM_RIGHTS. */
#include <gpubaton/host.h>
#include <gpubaton/share.h>
#include <sys/wait.h>
#include <unistd.h>

#include "example.h"

enum {
    INHERITED_HANDLE = 100
};

static void run_child(gbt_hub *hub, gbt_port *host) {
    gbt_shared_resource description;
    gbt_resource counter;
    uint32_t word;
    expect("descriptions read", (uint32_t)fread(&description, sizeof description, 1, stdin), 1);
    check(gbt_resource_import(hub,
                              GBT_DESC(gbt_resource_import_desc, .handle_count = 1,
                                       .handles = &(gbt_os_handle){INHERITED_HANDLE},
                                       .description = &description),
                              &counter));
    check(gbt_host_read(host, counter, 0, &word, sizeof word));
    word++;
    check(gbt_host_write(host, counter, 0, &word, sizeof word));
}

static void start_child_and_wait(char *program, const gbt_shared_resource *description,
                                 gbt_os_handle handle) {
    int ends[2], status;
    if (pipe(ends) != 0 || write(ends[1], description, sizeof *description) < 0)
        exit(1);
    pid_t child = fork();
    if (!child) {
        dup2(ends[0], STDIN_FILENO);
        dup2((int)handle, INHERITED_HANDLE);
        execv(program, (char *[]){program, "child", NULL});
        _exit(1);
    }
    waitpid(child, &status, 0); /* this orders the two; on the GPU, a fence would */
    expect("the child's status", (uint32_t)status, 0);
}

static void run_parent(gbt_hub *hub, gbt_port *host, char *program) {
    gbt_resource counter;
    uint32_t word = 41;
    check(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .size = 4, .later_apis = GBT_API_BIT(GBT_API_VULKAN)), &counter));
    check(gbt_host_write(host, counter, 0, &word, sizeof word));

    gbt_shared_resource description;
    gbt_os_handle handles[GBT_MAX_PLANES];
    check(gbt_resource_export(hub, counter, &description, handles));
    start_child_and_wait(program, &description, handles[0]);
    close((int)handles[0]);

    check(gbt_host_read(host, counter, 0, &word, sizeof word));
    expect("the word", word, 42);
}

int main(int count, char **arguments) {
    gbt_hub *hub;
    gbt_port *host;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_host_attach(hub, NULL, &host));
    if (count > 1)
        run_child(hub, host);
    else
        run_parent(hub, host, arguments[0]);
    check(gbt_hub_destroy(hub));
    return 0;
}
