/* The gpubaton command. */
#pragma once

#include "display/picture.h"
#include "support/app.h"

enum {
    EXIT_USAGE = 2,
    DEFAULT_FRAMES = 120,
    DEFAULT_PARTICLES = 400000,
    MOST_FRAMES = 100000000,
    MOST_PARTICLES = 16000000
};

enum {
    DECODER_NVDEC = 1,
    DECODER_SOFTWARE = 2
};

typedef struct options {
    const struct command *command;
    const char *device;
    bool json;
    bool validate;
    bool verbose;
    /* Each command has only some of the rest; they are zero where not given. */
    gbt_api api;
    const char *name; /* a channel's */
    const char *file;
    bool md5;
    uint32_t decoder;
    const char *out;
    uint32_t frames;
    uint32_t particles;
    gbt_api compute;
    gbt_api graphics;
    gbt_sync_route sync;
    const char *rows;
} options;

typedef struct command {
    const char *name;
    int (*run)(const options *given);
    const char *help;
} command;

extern const command demo_command, play_command, send_command, view_command, record_command, list_command,
    doctor_command, verify_command, bench_command;

/* Exits after --help or --version, and on a mistake. */
options parse_options(int count, char **arguments);
/* Gives the one of `choices`, which ends with a 0, that has that name. Exits if none has. */
uint32_t parse_choice(const char *option, const char *text, const char *(*name)(uint32_t),
                      const uint32_t *choices);

/* Dies if --device names no device of any API. */
gbt_hub *open_hub(const options *given, uint32_t disabled_apis);
/* Dies if the hub logged an error, such as a validation message. */
void close_hub(gbt_hub *hub);

/* Gives a picture, or a video's first frame, scaled down to that size. It dies with one line. */
picture load_first_frame(const char *path, uint32_t largest_side);

/* A port of each API that can be had, indexed like all_apis. */
typedef struct port_set {
    gbt_port *ports[API_COUNT];
    char absent[API_COUNT][1024]; /* why a port is NULL */
} port_set;

void attach_all(gbt_hub *hub, uint32_t opengl_flags, port_set *set);
/* Why one of the two ports is missing, or NULL. */
const char *why_absent(const port_set *set, size_t first, size_t second);
