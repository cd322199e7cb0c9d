/* Each kernel of battery.cu runs where its name says, and gives CUDA's bytes there. */
#include <stdlib.h>

#include "tests/drivers/launches.h"

enum {
    THREADS = 32 * 8 * 4 * 256,
    FEWEST_KERNELS = 35
};

/* Gives the name of the next kernel after the section `*at`, or NULL. */
static const char *next_kernel(const gbti_cubin *cubin, uint32_t *at) {
    while (++*at < cubin->section_count) {
        const char *name = gbti_cubin_section(cubin, *at).name;
        if (strncmp(name, ".text.inline_", 13) == 0 || strncmp(name, ".text.stream_", 13) == 0)
            return name + strlen(".text.");
    }
    return NULL;
}

static gbti_cubin cubin_of(const blob *code, uint32_t architecture) {
    gbti_code_parts parts;
    OK(gbti_code_inspect((gbti_bytes){code->data, code->size}, architecture, &parts));
    return parts.cubin;
}

static unsigned count_wrong_place(const char *name, const char *reason) {
    bool is_wrong = (*name == 'i') != !*reason;
    if (is_wrong)
        print_error("%s: %s\n", name, *reason ? reason : "it is let inline");
    return is_wrong;
}

CASE(each_family_of_machine_code_is_judged_alike) {
    need_toolkit();
    const struct {
        const blob *code;
        uint32_t architecture;
    } forms[] = {{&battery_module, 75}, {&battery_sm_90_module, 90}, {&battery_sm_120_module, 120}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        gbti_cubin cubin = cubin_of(forms[i].code, forms[i].architecture);
        unsigned judged = 0, wrong = 0;
        uint32_t at = 0;
        for (const char *name; (name = next_kernel(&cubin, &at)); judged++) {
            gbti_survey survey;
            OK(gbti_survey_kernel(&cubin, name, &survey));
            wrong += count_wrong_place(name, survey.reason);
        }
        assert_int_equal(wrong, 0);
        assert_true(judged >= FEWEST_KERNELS);
    }
}

static void compare_with_cuda(const blob *code) {
    need_cuda_driver();
    gbt_port *ports[] = {need(GBT_API_CUDA)->port, need(GBT_API_VULKAN)->port};
    tester *reader = need(GBT_API_HOST);
    gbt_resource in = new_buffer(4 * THREADS, "in");
    uint32_t *words[] = {allocate(4 * THREADS), allocate(4 * THREADS)}, at = 0;
    unsigned compared = 0, wrong = 0;
    gbti_cubin names = cubin_of(&battery_sm_90_module, 90);
    write_pattern(reader, in, 1);
    module = load(code);
    for (const char *name; (name = next_kernel(&names, &at));) {
        gbt_kernel *kernel;
        gbt_route route;
        if (gbt_module_get_kernel(module, name, &kernel) != GBT_OK) /* It is for a later GPU. */
            continue;
        for (size_t i = 0; i < COUNT_OF(ports); i++) {
            gbt_resource out = new_buffer(4 * THREADS, "out");
            gbt_arg args[] = {GBT_POINTER(out, GBT_WRITE), GBT_POINTER(in, GBT_READ)};
            gbt_launch_desc desc = {sizeof desc, 0, kernel, {32, 8, 4}, {64, 2, 2}, 0, 2, args};
            route = launch_route(ports[i], &desc);
            OK(gbt_launch(ports[i], &desc));
            OK(gbt_host_read(reader->port, out, 0, words[i], 4 * THREADS));
            OK(gbt_resource_destroy(hub, out));
        }
        /* The driver's linker calls an assertion's function by an address, which the library leaves alone. */
        bool keeps_assertion = code == &battery_ptx_module && strcmp(name, "inline_assertion") == 0;
        wrong += count_wrong_place(keeps_assertion ? "stream_assertion" : name, route.sync_reason);
        if (memcmp(words[0], words[1], 4 * THREADS) != 0) {
            print_error("%s differs from CUDA\n", name);
            wrong++;
        }
        compared++;
    }
    free(words[0]);
    free(words[1]);
    assert_int_equal(wrong, 0);
    assert_true(compared >= FEWEST_KERNELS);
}

CASE(the_toolkits_machine_code_gives_cudas_bytes) {
    compare_with_cuda(&battery_module);
}

CASE(the_drivers_machine_code_gives_cudas_bytes) {
    compare_with_cuda(&battery_ptx_module);
}

GROUP(battery, TEST(each_family_of_machine_code_is_judged_alike),
      TEST(the_toolkits_machine_code_gives_cudas_bytes), TEST(the_drivers_machine_code_gives_cudas_bytes))
