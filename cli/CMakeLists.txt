add_executable(gpubaton_cli
  bench.c doctor.c main.c options.c ports.c verify.c
  demo/compute_vulkan.c demo/default_picture.c demo/demo.c demo/graphics_opengl.c demo/graphics_vulkan.c
  demo/picture.c demo/swapchain.c demo/window.c)
set_target_properties(gpubaton_cli PROPERTIES OUTPUT_NAME gpubaton RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(gpubaton_cli SYSTEM PRIVATE ${GBT_GLFW_INCLUDE})
target_link_libraries(gpubaton_cli PRIVATE gbt_bench gbt_support gpubaton PNG::PNG JPEG::JPEG)

gbt_embed_shader(gpubaton_cli particles comp demo/particles.h demo/particles.comp)
gbt_embed_shader(gpubaton_cli point_vertex vert demo/particles.h demo/point.vert)
gbt_embed_shader(gpubaton_cli point_fragment frag demo/point.frag)
if(GBT_HAVE_CUDA)
  target_sources(gpubaton_cli PRIVATE demo/compute_cuda.c)
  gbt_embed_module(gpubaton_cli particles demo/particles.cu demo/particles.h)
endif()
