# Examples link their APIs in the ordinary way. Those that the manual prints in full use no helper header.
function(gbt_example name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE gpubaton ${ARGN})
endfunction()

gbt_example(vulkan_opengl Vulkan::Vulkan OpenGL::OpenGL)
gbt_example(opengl_host OpenGL::OpenGL)
gbt_example(vulkan_host Vulkan::Vulkan)
gbt_example(two_processes)
gbt_example(opencl_vulkan Vulkan::Vulkan ${GBT_CL_LIBRARY})
target_include_directories(opencl_vulkan SYSTEM PRIVATE ${GBT_CL_INCLUDE})
gbt_example(ring_convert Threads::Threads)
gbt_example(video_frames)
gbt_example(channel)
gbt_example(vulkan_engine Vulkan::Vulkan)
gbt_example(hand_off_costs)
set(examples channel video_frames vulkan_opengl opengl_host vulkan_host two_processes opencl_vulkan ring_convert
             vulkan_engine hand_off_costs)
find_package(glfw3 QUIET)
if(TARGET glfw)
  gbt_example(opengl_engine glfw OpenGL::OpenGL)
  list(APPEND window_examples opengl_engine)
endif()
if(GBT_HAVE_CUDA AND TARGET CUDA::nvrtc)
  gbt_example(inline_kernel Vulkan::Vulkan ${CUDA_nvrtc_LIBRARY}) # the target would link the driver too
  target_include_directories(inline_kernel SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  list(APPEND examples inline_kernel)
endif()

if(TARGET PkgConfig::ffmpeg) # It takes a file, so tests/programs/test_files.py runs it.
  gbt_example(ffmpeg_frames PkgConfig::ffmpeg)
endif()

function(gbt_cpp_example name standard)
  add_executable(${name} ${name}.cpp)
  set_target_properties(${name} PROPERTIES CXX_STANDARD ${standard} CXX_EXTENSIONS OFF)
  target_link_libraries(${name} PRIVATE gpubaton ${ARGN})
endfunction()

gbt_cpp_example(cpp_basics 17)
list(APPEND examples cpp_basics)

# These two build on other people's libraries. If one is missing, its example is a skipped test.
if(PKG_CONFIG_FOUND AND NOT GBT_SANITIZE)
  pkg_check_modules(imgui QUIET IMPORTED_TARGET imgui)
endif()
if(TARGET glfw AND TARGET PkgConfig::imgui)
  gbt_cpp_example(imgui_texture 17 PkgConfig::imgui glfw OpenGL::OpenGL ${CMAKE_DL_LIBS})
  list(APPEND window_examples imgui_texture)
elseif(NOT GBT_SANITIZE)
  list(APPEND missing_examples imgui_texture)
endif()

find_path(GBT_VMA_INCLUDE vk_mem_alloc.h HINTS ${PROJECT_BINARY_DIR}/vma/include PATH_SUFFIXES vma)
if(GBT_VMA_INCLUDE)
  gbt_cpp_example(vma_renderer 20 Vulkan::Vulkan)
  target_include_directories(vma_renderer SYSTEM PRIVATE ${GBT_VMA_INCLUDE} ${CMAKE_CURRENT_BINARY_DIR})
  foreach(stage vert frag)
    add_custom_command(OUTPUT vma_renderer_${stage}.h
      COMMAND ${GBT_GLSLANG} -V --quiet -S ${stage} -DSTAGE_${stage} --vn ${stage}_code -o vma_renderer_${stage}.h
              ${CMAKE_CURRENT_SOURCE_DIR}/vma_renderer.glsl
      DEPENDS vma_renderer.glsl VERBATIM)
    target_sources(vma_renderer PRIVATE vma_renderer_${stage}.h)
  endforeach()
  list(APPEND examples vma_renderer)
else()
  list(APPEND missing_examples vma_renderer)
endif()

function(gbt_cuda_example name)
  add_custom_command(OUTPUT ${name}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 ${GBT_NVCC_TARGETS} -I${PROJECT_SOURCE_DIR}/include
            -o ${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu -L${PROJECT_BINARY_DIR} -lgpubaton ${ARGN}
            -Xlinker -rpath,$ORIGIN/..
    DEPENDS ${name}.cu example.h example_opengl.h example_vulkan.h gpubaton VERBATIM)
  add_custom_target(${name}_example ALL DEPENDS ${name})
endfunction()

# nvcc does not link the sanitizers.
if(GBT_HAVE_CUDA AND NOT GBT_SANITIZE)
  gbt_cuda_example(cuda_vulkan -I${GBT_VULKAN_INCLUDE} -Xlinker ${Vulkan_LIBRARY})
  gbt_cuda_example(cuda_opengl -Xlinker ${OPENGL_opengl_LIBRARY})
  gbt_cuda_example(cuda_host)
  gbt_cuda_example(adopted_graph -Xlinker ${OPENGL_opengl_LIBRARY})
  gbt_cuda_example(inline_graph -I${GBT_VULKAN_INCLUDE} -Xlinker ${Vulkan_LIBRARY})
  list(APPEND examples cuda_vulkan cuda_opengl cuda_host adopted_graph inline_graph)
  if(TARGET glfw)
    gbt_cuda_example(moving_picture -Xlinker $<TARGET_FILE:glfw> -Xlinker ${OPENGL_opengl_LIBRARY})
    list(APPEND window_examples moving_picture)
  endif()
  foreach(library cublas cufft)
    if(TARGET CUDA::${library})
      gbt_cuda_example(${library}_opengl -l${library} -Xlinker ${OPENGL_opengl_LIBRARY}
                       -Xlinker -rpath,${CUDAToolkit_LIBRARY_DIR})
      list(APPEND examples ${library}_opengl)
    endif()
  endforeach()
endif()
set(GBT_EXAMPLES ${examples} ${window_examples} PARENT_SCOPE)
set(GBT_MISSING_EXAMPLES ${missing_examples} PARENT_SCOPE)
set(GBT_WINDOW_EXAMPLES ${window_examples} PARENT_SCOPE)
