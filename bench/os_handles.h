/* The hand-written baselines share by file descriptors on Linux, and by NT handles on Windows. */
#pragma once

#include "support/vk.h"

#ifdef _WIN32
#include <windows.h>

#include <vulkan/vulkan_win32.h>

typedef HANDLE os_handle;
typedef VkMemoryGetWin32HandleInfoKHR memory_export;
typedef VkSemaphoreGetWin32HandleInfoKHR semaphore_export;
#define OS_NAME(before, after) before##WIN32##after
#define OS_HANDLE_NAME(before, after) before##WIN32_HANDLE##after
#define OS_FUNCTION(before) #before "Win32HandleKHR"
#define IN_CUDA(handle)     \
    {                       \
        .win32 = { handle } \
    }
#else
typedef int os_handle;
typedef VkMemoryGetFdInfoKHR memory_export;
typedef VkSemaphoreGetFdInfoKHR semaphore_export;
#define OS_NAME(before, after) before##FD##after
#define OS_HANDLE_NAME OS_NAME
#define OS_FUNCTION(before) #before "FdKHR"
#define IN_CUDA(handle) \
    { .fd = (handle) }
#endif
