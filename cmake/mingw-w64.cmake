# A toolchain file, to build for Windows on Linux.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
find_program(CMAKE_C_COMPILER NAMES x86_64-w64-mingw32-gcc-win32 x86_64-w64-mingw32-gcc REQUIRED)

# Khronos's and NVDEC's headers suit any system, but /usr/include has the C library's too.
set(root ${CMAKE_BINARY_DIR}/khronos)
file(MAKE_DIRECTORY ${root}/include/GL)
foreach(path vulkan vk_video CL KHR GL/glext.h ffnvcodec)
  if(EXISTS /usr/include/${path})
    file(CREATE_LINK /usr/include/${path} ${root}/include/${path} SYMBOLIC)
  endif()
endforeach()
set(CMAKE_FIND_ROOT_PATH ${root} /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_PREFIX_PATH /)
