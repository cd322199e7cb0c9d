add_executable(gpubaton_cli doctor.c main.c options.c ports.c verify.c)
set_target_properties(gpubaton_cli PROPERTIES OUTPUT_NAME gpubaton RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(WIN32)
  target_sources(gpubaton_cli PRIVATE linux_only.c)
  target_link_libraries(gpubaton_cli PRIVATE gbt_support gpubaton)
  return()
endif()
target_sources(gpubaton_cli PRIVATE bench.c channel/list.c channel/send.c channel/sender.c channel/stop.c
               channel/view.c demo/demo.c)
target_link_libraries(gpubaton_cli PRIVATE gbt_bench gbt_demo gbt_support gpubaton)

if(GBT_HAVE_FFMPEG)
  target_sources(gpubaton_cli PRIVATE play/feed_nvdec.c play/feed_software.c play/ffmpeg.c play/play.c play/player.c
                 play/readback.c play/send_video.c play/source.c play/upload.c)
  target_include_directories(gpubaton_cli SYSTEM PRIVATE ${GBT_FFMPEG_INCLUDE})
else()
  target_sources(gpubaton_cli PRIVATE play/absent.c)
endif()

add_library(gbt_display STATIC display/picture.c display/screen.c display/swapchain.c display/window.c)
target_include_directories(gbt_display SYSTEM PRIVATE ${GBT_GLFW_INCLUDE})
target_link_libraries(gbt_display PUBLIC gbt_support PRIVATE PNG::PNG JPEG::JPEG)

# The demo's scene and sides, which a benchmark uses too.
add_library(gbt_demo STATIC demo/compute_opencl.c demo/compute_vulkan.c demo/default_picture.c
            demo/graphics_opengl.c demo/graphics_vulkan.c demo/scene.c)
target_link_libraries(gbt_demo PUBLIC gbt_display)
gbt_embed_shader(gbt_demo particles comp demo/particles.h demo/particles.comp)
gbt_embed_shader(gbt_demo point_vertex vert demo/particles.h demo/point.vert)
gbt_embed_shader(gbt_demo point_fragment frag demo/point.frag)
gbt_embed_program(gbt_demo particles demo/particles.h demo/particles.cl)
if(GBT_HAVE_CUDA)
  target_sources(gbt_demo PRIVATE demo/compute_cuda.c)
  gbt_embed_module(gbt_demo particles demo/particles.cu demo/particles.h)
endif()
