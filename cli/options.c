/* The command line, and its help. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

#ifdef _WIN32
#define strcasecmp _stricmp
#else
#include <strings.h>
#endif

static const char overview[] =
    "gpubaton lets CUDA, Vulkan, OpenGL, OpenCL and Direct3D work on the same GPU memory,\n"
    "with no copy and no host wait.\n"
    "\n"
    "Usage: gpubaton COMMAND [OPTIONS]\n"
    "\n"
    "  demo     dissolve a picture into particles that one API moves and another draws\n"
    "  play     decode a video into shared textures, and show it\n"
    "  send     publish a picture or a video as a channel, which other processes open by name\n"
    "  view     show a channel\n"
    "  record   write a channel to a video file\n"
    "  list     list the channels\n"
    "  doctor   list the drivers and devices, the route between each pair of APIs, and what to fix\n"
    "  verify   pass patterns between every pair of APIs and compare every byte\n"
    "  bench    time the library beside hand-written driver calls\n"
    "\n"
    "A route is written memory/sync. shared/gpu is the best: one allocation, and the GPU does the waiting.\n"
    "Memory may also be registered (CUDA maps another API's object) or host-copy; sync may also be\n"
    "host, or inline, where a CUDA kernel runs inside the Vulkan queue and nothing has to wait.\n"
    "\n"
    "Start with `gpubaton doctor`, then try `gpubaton demo photo.jpg`.\n"
    "`gpubaton COMMAND --help` says more.\n";

static const char common_help[] =
    "\n"
    "For every command:\n"
    "  --device GPU   part of its name, or its UUID, as doctor shows them\n"
    "  --validate     run Vulkan under its validation layer; any message is a failure\n"
    "  --verbose      print the library's log to standard error\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 done, 1 failed, 2 a mistake on the command line.\n";

static _Noreturn PRINTF_LIKE void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("gpubaton: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("; see gpubaton --help\n", stderr);
    va_end(arguments);
    exit(EXIT_USAGE);
}

static uint32_t parse_count(const char *option, const char *text, uint32_t most) {
    size_t digits = strspn(text, "0123456789");
    unsigned long long value = strtoull(text, NULL, 10);
    if (text[digits] || value < 1 || value > most)
        usage_error("--%s takes a whole number from 1 to %u, not '%s'", option, most, text);
    return (uint32_t)value;
}

uint32_t parse_choice(const char *option, const char *text, const char *(*name)(uint32_t),
                      const uint32_t *choices) {
    char listed[4096] = "";
    for (const uint32_t *choice = choices; *choice; choice++) {
        if (strcasecmp(text, name(*choice)) == 0)
            return *choice;
        size_t length = strlen(listed);
        snprintf(listed + length, sizeof listed - length, "%s%s",
                 !length     ? ""
                 : choice[1] ? ", "
                             : " or ",
                 name(*choice));
    }
    usage_error("--%s takes %s, not '%s'", option, listed, text);
}

static const char *parse_png_name(const char *path) {
    const char *ending = strrchr(path, '.');
    if (ending && ending[1] && !strchr(ending, '/') && strcasecmp(ending, ".png") != 0)
        usage_error("--out writes a PNG, so its name cannot end in '%s'", ending);
    return path;
}

enum {
    HELP,
    VERSION,
    DEVICE,
    VALIDATE,
    VERBOSE,
    JSON, /* this and the rest are not every command's */
    API,
    FRAMES,
    PARTICLES,
    OUT,
    COMPUTE,
    SYNC,
    GRAPHICS,
    MD5,
    DECODER,
    ROWS
};
#define OWN(option) (1U << ((option)-JSON))

static const struct grammar {
    const command *command;
    uint32_t options;
    enum {
        NO_FILE,
        OPTIONAL_FILE,
        NEEDED_FILE
    } file;
    bool needs_name; /* which comes first */
} grammars[] = {
    {&demo_command, OWN(FRAMES) | OWN(PARTICLES) | OWN(OUT) | OWN(COMPUTE) | OWN(SYNC) | OWN(GRAPHICS),
     OPTIONAL_FILE},
    {&play_command, OWN(FRAMES) | OWN(OUT) | OWN(GRAPHICS) | OWN(MD5) | OWN(DECODER), NEEDED_FILE},
    {&send_command, OWN(DECODER), NEEDED_FILE, true},
    {&view_command, OWN(FRAMES) | OWN(OUT), NO_FILE, true},
    {&record_command, OWN(FRAMES), NEEDED_FILE, true},
    {&list_command, OWN(JSON)},
    {&doctor_command, OWN(JSON)},
    {&verify_command, OWN(JSON) | OWN(API)},
    {&bench_command, OWN(JSON) | OWN(ROWS)},
};

static const struct grammar *find_grammar(const char *name) {
    for (size_t i = 0; i < COUNT_OF(grammars); i++)
        if (strcmp(grammars[i].command->name, name) == 0)
            return &grammars[i];
    usage_error("there is no command '%s'", name);
}

static const char *decoder_name(uint32_t decoder) {
    return decoder == DECODER_NVDEC ? "nvdec" : "software";
}

/* MSVC has no getopt_long. */
static const struct option {
    const char *name;
    int id;
    bool has_value;
} known[] = {
    {"help", HELP},
    {"version", VERSION},
    {"device", DEVICE, true},
    {"validate", VALIDATE},
    {"verbose", VERBOSE},
    {"json", JSON},
    {"api", API, true},
    {"frames", FRAMES, true},
    {"particles", PARTICLES, true},
    {"out", OUT, true},
    {"compute", COMPUTE, true},
    {"graphics", GRAPHICS, true},
    {"sync", SYNC, true},
    {"md5", MD5},
    {"decoder", DECODER, true},
    {"rows", ROWS, true},
    {0},
};

static void take_operand(options *given, const char *text) {
    if (!given->command)
        given->command = find_grammar(text)->command;
    else if (find_grammar(given->command->name)->needs_name && !given->name)
        given->name = text;
    else if (find_grammar(given->command->name)->file != NO_FILE && !given->file)
        given->file = text;
    else
        usage_error("%s does not expect '%s'", given->command->name, text);
}

static void take_option(options *given, const struct option *option, const char *text) {
    text = text ? text : "";
    if (option->has_value && !*text)
        usage_error("--%s needs a value", option->name);
    switch (option->id) {
    case VERSION:
        printf("gpubaton %s\n", gbt_version());
        exit(EXIT_SUCCESS);
    case DEVICE:
        given->device = text;
        break;
    case VALIDATE:
        given->validate = true;
        break;
    case VERBOSE:
        given->verbose = true;
        break;
    case JSON:
        given->json = true;
        break;
    case API: {
        uint32_t apis[API_COUNT + 1] = {0};
        memcpy(apis, all_apis, sizeof all_apis);
        given->api = parse_choice(option->name, text, gbt_api_name, apis);
        break;
    }
    case FRAMES:
        given->frames = parse_count(option->name, text, MOST_FRAMES);
        break;
    case PARTICLES:
        given->particles = parse_count(option->name, text, MOST_PARTICLES);
        break;
    case OUT:
        given->out = parse_png_name(text);
        break;
    case COMPUTE:
        given->compute = parse_choice(option->name, text, gbt_api_name,
                                      (uint32_t[]){GBT_API_CUDA, GBT_API_OPENCL, GBT_API_VULKAN, 0});
        break;
    case SYNC:
        given->sync = parse_choice(option->name, text, gbt_sync_route_name,
                                   (uint32_t[]){GBT_SYNC_INLINE, GBT_SYNC_GPU, 0});
        break;
    case MD5:
        given->md5 = true;
        break;
    case DECODER:
        given->decoder =
            parse_choice(option->name, text, decoder_name, (uint32_t[]){DECODER_NVDEC, DECODER_SOFTWARE, 0});
        break;
    case ROWS:
        given->rows = text;
        break;
    default: /* --graphics has to wait for the command */
        break;
    }
}

static void fit_to_command(options *given, uint32_t used, const char *graphics) {
    const struct grammar *grammar = find_grammar(given->command->name);
    bool plays = given->command == &play_command;
    for (const struct option *option = known; option->name; option++)
        if (option->id >= JSON && used & ~grammar->options & OWN(option->id))
            usage_error("%s has no option --%s", given->command->name, option->name);
    if (graphics)
        given->graphics =
            parse_choice("graphics", graphics, gbt_api_name,
                         (uint32_t[]){GBT_API_VULKAN, GBT_API_OPENGL, plays ? GBT_API_D3D12 : 0, 0});
    if (grammar->needs_name && !given->name)
        usage_error("%s needs a channel's name", given->command->name);
    if (grammar->file == NEEDED_FILE && !given->file)
        usage_error("%s needs a file", given->command->name);
}

/* The word is "--name" or "--name=value". The start of a name will do, if no other option has that start. */
static const struct option *find_option(const char *word) {
    const struct option *found = NULL;
    size_t length = strcspn(word, "=") - 2, matches = 0;
    if (strcmp(word, "-h") == 0)
        return known;
    for (const struct option *option = known; word[1] == '-' && option->name; option++) {
        if (strncmp(option->name, word + 2, length) == 0 && (option->has_value || !strchr(word, '='))) {
            found = option;
            matches++;
        }
    }
    if (strncmp(word, "--serve", strlen("--serve")) == 0)
        usage_error("--serve is for the Python package's view: python3 -m gpubaton view NAME --serve");
    if (matches != 1)
        usage_error("there is no option '%s'", word);
    return found;
}

options parse_options(int count, char **arguments) {
    options given = {0};
    bool help = count == 1, takes_options = true;
    const char *graphics = NULL;
    uint32_t used = 0;
    for (int i = 1; i < count; i++) {
        const char *word = arguments[i], *equals = strchr(word, '=');
        if (!takes_options || word[0] != '-' || !word[1]) {
            take_operand(&given, word);
        } else if (strcmp(word, "--") == 0) {
            takes_options = false;
        } else {
            const struct option *option = find_option(word);
            const char *value = equals ? equals + 1 : option->has_value ? arguments[++i] : NULL;
            take_option(&given, option, value);
            help |= option->id == HELP;
            used |= option->id >= JSON ? OWN(option->id) : 0;
            graphics = option->id == GRAPHICS ? value : graphics;
        }
    }

    if (help) {
        printf("%s%s", given.command ? given.command->help : overview, common_help);
        exit(EXIT_SUCCESS);
    }
    if (!given.command)
        usage_error("a command is missing");
    fit_to_command(&given, used, graphics);
    return given;
}
