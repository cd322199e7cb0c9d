#include "cli/cli.h"
#include "cli/play/decoding.h"
#include "cli/play/rendering.h"

picture load_first_frame(const char *path, uint32_t largest_side) {
    source *from = source_open(path);
    decoding decoder = decoding_open(from);
    AVFrame *frame = decoding_next(&decoder);
    if (!frame)
        source_die_of_no_picture(from);
    if (*from->damage && from->is_picture)
        die("%s is damaged or cut off: %s", path, from->damage);
    appearance_name_dropped(from, frame);
    appearance look = appearance_of(from, frame);
    rendering renderer = {largest_side};
    picture image = *rendering_draw(&renderer, frame, &look);
    renderer.image.pixels = NULL;
    rendering_close(&renderer);
    decoding_close(&decoder);
    source_close(from);
    return image;
}
