# What the command, the benchmarks and the tests share. It sees the library's public headers only.
add_library(gbt_support STATIC tester.c tester_d3d12.c tester_host.c tester_opencl.c tester_opengl.c tester_vulkan.c app.c cl.c
            d3d.c files.c foreign.c gl.c h264.c json.c library.c matrix.c scaling.c scenario.c system.c texels.c video.c vk.c)
target_include_directories(gbt_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(gbt_support SYSTEM PUBLIC ${GBT_VULKAN_INCLUDE} ${GBT_GL_INCLUDE} ${GBT_CL_INCLUDE})
target_compile_options(gbt_support PRIVATE ${GBT_STANDARD_C})
if(WIN32)
  target_sources(gbt_support PRIVATE tester_d3d11.c)
else()
  target_include_directories(gbt_support SYSTEM PUBLIC ${GBT_VKD3D_INCLUDE})
  target_link_libraries(gbt_support PUBLIC m ${CMAKE_DL_LIBS} Threads::Threads)
endif()

foreach(kernel fill_buffer fill_texture read_buffer read_texture fold_buffer spin sample_float sample_uint sample_sint)
  gbt_embed_shader(gbt_support ${kernel} comp kernels/pattern.h kernels/pattern.comp)
endforeach()
gbt_embed_program(gbt_support pattern kernels/pattern.h kernels/pattern.cl)

if(GBT_HAVE_CUDA)
  target_sources(gbt_support PRIVATE tester_cuda.c cu.c)
  target_include_directories(gbt_support SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(gbt_support PUBLIC HAVE_CUDA)
  gbt_embed_module(gbt_support pattern kernels/pattern.cu kernels/pattern.h)
endif()
