# Decides what can be built. Whatever is left out is named, and the build goes on.
find_package(Threads REQUIRED)

# Sets GBT_HAVE_<part> if it is wanted and each of the variables named after `hint` is set.
function(gbt_decide part wanted what hint)
  set(have ${wanted})
  foreach(needed IN LISTS ARGN)
    if(have AND NOT ${needed})
      message(STATUS "gpubaton: building without ${what}: ${hint}")
      set(have OFF)
    endif()
  endforeach()
  set(GBT_HAVE_${part} ${have} PARENT_SCOPE)
endfunction()

if(GBT_WITH_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
find_path(GBT_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_path(GBT_EGL_INCLUDE EGL/eglext.h)
find_path(GBT_GL_INCLUDE GL/glext.h)
find_path(GBT_CL_INCLUDE CL/cl.h)
if(GBT_CL_INCLUDE)
  file(STRINGS ${GBT_CL_INCLUDE}/CL/cl.h GBT_CL_3_0 REGEX "ifdef CL_VERSION_3_0" LIMIT_COUNT 1)
endif()
if(GBT_VULKAN_INCLUDE)
  file(STRINGS ${GBT_VULKAN_INCLUDE}/vulkan/vulkan_core.h GBT_VULKAN_1_3 REGEX "define VK_VERSION_1_3")
endif()
gbt_decide(CUDA ${GBT_WITH_CUDA} "CUDA" "it needs the CUDA toolkit, 12 or later" CUDAToolkit_FOUND)
gbt_decide(VULKAN ${GBT_WITH_VULKAN} "Vulkan" "it needs the Vulkan 1.3 headers" GBT_VULKAN_1_3)
gbt_decide(OPENGL ${GBT_WITH_OPENGL} "OpenGL" "it needs the EGL and GL headers" GBT_EGL_INCLUDE GBT_GL_INCLUDE)
gbt_decide(OPENCL ${GBT_WITH_OPENCL} "OpenCL" "it needs the OpenCL 3.0 headers" GBT_CL_3_0)
find_program(GBT_GLSLANG NAMES glslangValidator glslang)
gbt_decide(SHADERS ${GBT_HAVE_VULKAN} "conversion by Vulkan's shaders" "it needs glslang" GBT_GLSLANG)

if(GBT_BUILD_TOOLS)
  find_package(PNG QUIET)
  find_package(JPEG QUIET)
  find_package(Vulkan QUIET)
  find_package(OpenGL QUIET COMPONENTS OpenGL EGL OPTIONAL_COMPONENTS GLX)
  find_library(GBT_CL_LIBRARY OpenCL)
  find_path(GBT_GLFW_INCLUDE GLFW/glfw3.h)
endif()
gbt_decide(TOOLS ${GBT_BUILD_TOOLS} "the command and the examples"
           "they need Vulkan, OpenGL, OpenCL, libpng, libjpeg, GLFW and glslang; ./run build installs them"
           GBT_HAVE_VULKAN GBT_HAVE_OPENGL GBT_HAVE_OPENCL GBT_CL_LIBRARY PNG_FOUND JPEG_FOUND Vulkan_FOUND OPENGL_FOUND GBT_GLFW_INCLUDE
           GBT_GLSLANG)

if(GBT_BUILD_TESTS)
  find_library(GBT_CMOCKA cmocka)
  find_package(X11 QUIET)
endif()
gbt_decide(TESTS ${GBT_BUILD_TESTS} "the tests" "they need the command, cmocka and Xlib; ./run test installs them"
           GBT_HAVE_TOOLS GBT_CMOCKA X11_FOUND OpenGL_GLX_FOUND)
