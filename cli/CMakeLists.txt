# The demo's scene and sides, which a benchmark uses too.
add_library(gbt_demo STATIC demo/compute_opencl.c demo/compute_vulkan.c demo/default_picture.c
            demo/graphics_opengl.c demo/graphics_vulkan.c demo/picture.c demo/scene.c demo/swapchain.c demo/window.c)
target_include_directories(gbt_demo SYSTEM PUBLIC ${GBT_GLFW_INCLUDE})
target_link_libraries(gbt_demo PUBLIC gbt_support PRIVATE PNG::PNG JPEG::JPEG)
gbt_embed_shader(gbt_demo particles comp demo/particles.h demo/particles.comp)
gbt_embed_shader(gbt_demo point_vertex vert demo/particles.h demo/point.vert)
gbt_embed_shader(gbt_demo point_fragment frag demo/point.frag)
gbt_embed_program(gbt_demo particles demo/particles.h demo/particles.cl)
if(GBT_HAVE_CUDA)
  target_sources(gbt_demo PRIVATE demo/compute_cuda.c)
  gbt_embed_module(gbt_demo particles demo/particles.cu demo/particles.h)
endif()

add_executable(gpubaton_cli bench.c demo/demo.c doctor.c main.c options.c ports.c verify.c)
set_target_properties(gpubaton_cli PROPERTIES OUTPUT_NAME gpubaton RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(gpubaton_cli PRIVATE gbt_bench gbt_demo gbt_support gpubaton)
