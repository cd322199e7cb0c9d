# Compiles the GPU code of conversions and graphs into the library. What has no compiler is left empty.
add_library(gpubaton_kernels OBJECT)
target_include_directories(gpubaton_kernels PRIVATE . ../include)
set(shared_sources convert/pixel.h convert/ycbcr.h convert/any_pixel.h core/base/conversion_params.h)

function(gbt_embed_bytes name count)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedBytes.cmake)
  add_custom_command(OUTPUT ${name}.c
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DCOUNT=${count} "-DFILES=${ARGN}" -DOUT=${name}.c -P ${script}
    DEPENDS ${ARGN} ${script} VERBATIM)
  target_sources(gpubaton_kernels PRIVATE ${name}.c)
endfunction()

set(kernels)
set(rows)
if(GBT_HAVE_CUDA AND CUDAToolkit_NVCC_EXECUTABLE)
  set(kernels convert.fatbin convert.ptx)
  add_custom_command(OUTPUT convert.fatbin
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++17 ${GBT_NVCC_TARGETS} -I${CMAKE_CURRENT_SOURCE_DIR}
            -I${PROJECT_SOURCE_DIR}/include -o convert.fatbin ${CMAKE_CURRENT_SOURCE_DIR}/convert/convert.cu
    DEPENDS convert/convert.cu convert/parameters.h ${shared_sources} VERBATIM)
  add_custom_command(OUTPUT convert.ptx
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ptx -std=c++17 -arch=compute_75 -I${CMAKE_CURRENT_SOURCE_DIR}
            -I${PROJECT_SOURCE_DIR}/include -o convert.new.ptx ${CMAKE_CURRENT_SOURCE_DIR}/convert/convert.cu
    COMMAND ${CMAKE_COMMAND} -DIN=convert.new.ptx -DOUT=convert.ptx -P ${PROJECT_SOURCE_DIR}/cmake/PortablePtx.cmake
    DEPENDS convert/convert.cu convert/parameters.h ${shared_sources} ${PROJECT_SOURCE_DIR}/cmake/PortablePtx.cmake
    VERBATIM)
  set(rows rows.ptx)
  add_custom_command(OUTPUT rows.ptx
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ptx -arch=compute_75 -I${CMAKE_CURRENT_SOURCE_DIR} -o rows.new.ptx
            ${CMAKE_CURRENT_SOURCE_DIR}/graph/rows.cu
    COMMAND ${CMAKE_COMMAND} -DIN=rows.new.ptx -DOUT=rows.ptx -P ${PROJECT_SOURCE_DIR}/cmake/PortablePtx.cmake
    DEPENDS graph/rows.cu core/base/rows.h ${PROJECT_SOURCE_DIR}/cmake/PortablePtx.cmake VERBATIM)
endif()
gbt_embed_bytes(gbti_convert_kernels 2 ${kernels})
gbt_embed_bytes(gbti_rows_kernel 1 ${rows})

# OpenGL compiles the same text at run time, and has no #include.
set(parts convert/prelude.glsl core/base/conversion_params.h convert/pixel.h convert/ycbcr.h convert/memory.glsl
          convert/any_pixel.h convert/convert.comp)
set(glsl)
foreach(part IN LISTS parts)
  file(READ ${part} text)
  string(APPEND glsl "${text}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
file(CONFIGURE OUTPUT convert.glsl CONTENT "@glsl@" @ONLY)
file(CONFIGURE OUTPUT convert.comp CONTENT "#version 450\n@glsl@" @ONLY)
gbt_embed_bytes(gbti_convert_glsl 1 ${CMAKE_CURRENT_BINARY_DIR}/convert.glsl)

set(shaders)
foreach(texel r8ui r16ui r32ui rg32ui rgba32ui packed)
  if(GBT_HAVE_SHADERS)
    set(define $<$<NOT:$<STREQUAL:${texel},packed>>:-DTEXEL=${texel}>)
    add_custom_command(OUTPUT convert_${texel}.spv
      COMMAND ${GBT_GLSLANG} --quiet -V -g0 ${define} -o convert_${texel}.spv convert.comp
      DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/convert.comp COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND shaders convert_${texel}.spv)
  endif()
endforeach()
gbt_embed_bytes(gbti_convert_shaders 6 ${shaders})

set(shaders)
foreach(samples ONE SEVERAL)
  if(GBT_HAVE_SHADERS)
    add_custom_command(OUTPUT depth_${samples}.spv
      COMMAND ${GBT_GLSLANG} --quiet -V -g0 -D${samples} -o depth_${samples}.spv
              ${CMAKE_CURRENT_SOURCE_DIR}/backend/vulkan/depth.comp
      DEPENDS backend/vulkan/depth.comp VERBATIM)
    list(APPEND shaders depth_${samples}.spv)
  endif()
endforeach()
gbt_embed_bytes(gbti_depth_shaders 2 ${shaders})
