/* Asks each socket in the folder what it publishes. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "channel/folder.h"
#include "channel/protocol.h"

enum {
    PATIENCE_MS = 500
};

static gbt_status ask(gbti_os_handle socket, gbt_channel_info *info) {
    gbti_message answer;
    gbti_handle_set handles;
    gbt_status status;
    gbti_message_send(socket, GBTI_MESSAGE(GBTI_ASK, .hello = {GBTI_PROTOCOL_VERSION, GBTI_PROTOCOL_VERSION}),
                      NULL);
    for (uint64_t start = gbti_now_ns();
         (status = gbti_message_receive(socket, &answer, &handles)) == GBT_ERROR_TIMEOUT;) {
        uint64_t spent_ms = (gbti_now_ns() - start) / 1000000U;
        if (spent_ms >= PATIENCE_MS)
            break;
        gbti_watch_await(
            &(gbti_watch){.timeout_ms = PATIENCE_MS - (int32_t)spent_ms, .count = 1, .sockets = {socket}},
            GBTI_NO_SOCKET);
    }
    GBTI_TRY(status);
    gbti_handle_set_close(&handles);
    if (answer.type != GBTI_STATUS)
        return answer.type == GBTI_REFUSAL ? GBT_ERROR_UNSUPPORTED : GBT_ERROR_DAMAGED;
    const gbti_status_report *report = &answer.status;
    info->policy = report->policy;
    info->subscriber_count = report->subscriber_count;
    info->kind = report->kind;
    info->format = report->format;
    info->width = report->width;
    info->height = report->height;
    info->size = report->size;
    info->written = report->written;
    gbti_copy_text(info->device, sizeof info->device, report->device);
    memcpy(info->device_uuid, report->device_uuid, sizeof info->device_uuid);
    return GBT_OK;
}

static gbt_status describe(const gbti_folder *folder, const char *name, gbt_channel_info *info) {
    GBTI_TRY(gbti_channel_check_name(name));
    *info = (gbt_channel_info){0};
    gbti_copy_text(info->name, sizeof info->name, name);
    gbti_os_handle socket;
    info->status = gbti_folder_connect(folder, name, &socket, &info->process);
    if (info->status != GBT_OK)
        return info->status == GBT_ERROR_TIMEOUT ? GBT_OK : info->status;
    info->status = ask(socket, info);
    gbti_socket_close(&socket);
    return info->status == GBT_ERROR_PEER_LOST || info->status == GBT_ERROR_OUT_OF_MEMORY ? info->status
                                                                                          : GBT_OK;
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

gbt_status gbt_channel_list(gbt_channel_info *channels, uint32_t capacity, uint32_t *count) {
    GBTI_REQUIRE(count);
    *count = 0;
    if (capacity)
        GBTI_REQUIRE(channels);
    gbti_folder folder = {0};
    GBTI_TRY(gbti_folder_open(&folder));
    struct dirent **files = NULL;
    int file_count = scandir(folder.path, &files, NULL, by_bytes);
    gbt_status status = file_count < 0 ? gbti_fail_system(errno, "read", folder.path) : GBT_OK;
    for (int i = 0; i < file_count; i++) {
        gbt_channel_info info;
        gbt_status found = status == GBT_OK ? describe(&folder, files[i]->d_name, &info) : status;
        if (found == GBT_OK && (*count)++ < capacity)
            channels[*count - 1] = info;
        if (found == GBT_ERROR_OUT_OF_MEMORY) /* any other failure means that it is no channel */
            status = found;
        free(files[i]);
    }
    free(files);
    gbti_folder_close(&folder);
    return status;
}
