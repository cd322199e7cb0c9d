if(WIN32)
  set(os win32)
  set(vulkan_external external_win32.c)
  set(window_system window_system_wgl.c)
  set(d3d12_system system_windows.c)
  set(keyed_mutex keyed.c)
else()
  set(os posix)
  set(vulkan_external external_fd.c)
  set(window_system window_system_egl.c)
  set(d3d12_system system_vkd3d.c)
endif()

file(GLOB sources CONFIGURE_DEPENDS core/*/*.c convert/convert.c convert/plan.c kernel/*.c ring/*.c video/*.c
     backend/host/*.c os/${os}/*.c)
add_library(gpubaton_objects OBJECT ${sources})
if(WIN32)
  target_sources(gpubaton_objects PRIVATE channel/absent.c)
else()
  file(GLOB sources CONFIGURE_DEPENDS channel/*.c)
  list(FILTER sources EXCLUDE REGEX absent)
  target_sources(gpubaton_objects PRIVATE ${sources})
endif()
include(convert/Kernels.cmake)
set_target_properties(gpubaton_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(gpubaton_objects PRIVATE . ../include)
target_compile_definitions(gpubaton_objects PRIVATE GBTI_VERSION="${PROJECT_VERSION}")

if(NOT MSVC) # keeps the library to C that any compiler takes
  target_compile_options(gpubaton_objects PRIVATE $<$<BOOL:${WIN32}>:-Wpedantic>)
endif()

function(gbt_add_backend name built includes)
  if(NOT built)
    target_sources(gpubaton_objects PRIVATE backend/${name}/absent.c)
    return()
  endif()
  list(TRANSFORM ARGN PREPEND backend/${name}/)
  target_sources(gpubaton_objects PRIVATE ${ARGN})
  target_include_directories(gpubaton_objects SYSTEM PRIVATE ${includes})
endfunction()

gbt_add_backend(cuda ${GBT_HAVE_CUDA} "${CUDAToolkit_INCLUDE_DIRS}"
                adopt.c backend.c idle.c kernel.c loader.c memory.c port.c texture.c transfer.c ${keyed_mutex})
if(GBT_HAVE_NVDEC)
  gbt_add_backend(cuda ON "${GBT_NVDEC_INCLUDE}" nvdec.c nvdec_damage.c nvdec_parser.c nvdec_support.c nvdec_surfaces.c)
elseif(GBT_HAVE_CUDA)
  target_sources(gpubaton_objects PRIVATE backend/cuda/nvdec_absent.c)
endif()
gbt_add_backend(vulkan ${GBT_HAVE_VULKAN} "${GBT_VULKAN_INCLUDE}"
                adopt.c backend.c barriers.c capabilities.c commands.c convert.c device.c image.c image_view.c jobs.c
                kernel.c loader.c memory.c packed.c port.c semaphore.c reserve_allocation.c transfer.c vkd3d_interop.c
                ${vulkan_external})
gbt_add_backend(opengl ${GBT_HAVE_OPENGL} "${GBT_EGL_INCLUDE};${GBT_GL_INCLUDE}"
                adopt.c backend.c context.c idle.c memory.c port.c texture.c transfer.c ${window_system} ${keyed_mutex})
gbt_add_backend(opencl ${GBT_HAVE_OPENCL} "${GBT_CL_INCLUDE}"
                aliasing.c backend.c device.c loader.c memory.c port.c transfer.c)

gbt_add_backend(d3d12 ${GBT_HAVE_D3D12} "${GBT_VKD3D_INCLUDE}"
                adopt.c backend.c jobs.c memory.c port.c transfer.c ${d3d12_system})
gbt_add_backend(d3d11 ${GBT_HAVE_D3D11} "" adopt.c backend.c memory.c port.c transfer.c)
if(GBT_HAVE_D3D12 OR GBT_HAVE_D3D11)
  target_sources(gpubaton_objects PRIVATE backend/directx/directx.c $<$<BOOL:${WIN32}>:backend/directx/adapters.c>)
endif()

add_library(gpubaton SHARED $<TARGET_OBJECTS:gpubaton_objects>)
add_library(gpubaton_static STATIC $<TARGET_OBJECTS:gpubaton_objects>)
foreach(library gpubaton gpubaton_static)
  add_library(gpubaton::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE "$<IF:$<BOOL:${WIN32}>,user32;gdi32,Threads::Threads;${CMAKE_DL_LIBS}>")
endforeach()
if(WIN32)
  # The export list is what the public headers declare.
  file(GLOB headers ${PROJECT_SOURCE_DIR}/include/gpubaton/*.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(exports "EXPORTS\n")
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\nGBT_EXPORT[^(;]*\\(" declarations "${text}")
    list(TRANSFORM declarations REPLACE ".*[ *\n](gbt_[a-z0-9_]+)\\($" "\\1\n")
    string(APPEND exports ${declarations})
  endforeach()
  file(CONFIGURE OUTPUT gpubaton.def CONTENT "${exports}")
  target_sources(gpubaton PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/gpubaton.def)
  set_target_properties(gpubaton PROPERTIES PREFIX "" ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
else()
  set_target_properties(gpubaton PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(gpubaton PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
set_target_properties(gpubaton_static PROPERTIES OUTPUT_NAME gpubaton$<$<BOOL:${MSVC}>:_static>
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
