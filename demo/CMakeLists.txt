# The demo's scene and sides, which a benchmark uses too.
add_library(gbt_demo STATIC compute_opencl.c compute_vulkan.c default_picture.c
            graphics_opengl.c graphics_vulkan.c scene.c)
target_link_libraries(gbt_demo PUBLIC gbt_display)
gbt_embed_shader(gbt_demo particles comp particles.h particles.comp)
gbt_embed_shader(gbt_demo point_vertex vert particles.h point.vert)
gbt_embed_shader(gbt_demo point_fragment frag point.frag)
gbt_embed_program(gbt_demo particles particles.h particles.cl)
if(GBT_HAVE_CUDA)
  target_sources(gbt_demo PRIVATE compute_cuda.c)
  gbt_embed_module(gbt_demo particles particles.cu particles.h)
endif()
