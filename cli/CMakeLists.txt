add_executable(gpubaton_cli bench.c channel/list.c channel/sender.c channel/stop.c channel/view.c
               channel/watcher.c demo.c doctor.c main.c options.c ports.c verify.c)
set_target_properties(gpubaton_cli PROPERTIES OUTPUT_NAME gpubaton RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(gpubaton_cli PRIVATE ${GBT_STANDARD_C})
target_link_libraries(gpubaton_cli PRIVATE gbt_bench gbt_demo gbt_support gpubaton)
if(WIN32)
  target_sources(gpubaton_cli PRIVATE utf8.rc)
  target_link_options(gpubaton_cli PRIVATE $<$<BOOL:${MSVC}>:/MANIFEST:NO>)
endif()

if(GBT_HAVE_FFMPEG)
  target_sources(gpubaton_cli PRIVATE play/appearance.c play/decoding.c play/feed_nvdec.c play/feed_software.c
                 play/ffmpeg.c play/filters.c play/first_frame.c play/picture_tags.c play/play.c play/player.c
                 play/readback.c play/record.c play/recording.c play/rendering.c play/send.c play/source.c play/upload.c)
  target_include_directories(gpubaton_cli SYSTEM PRIVATE ${GBT_FFMPEG_INCLUDE})
else()
  target_sources(gpubaton_cli PRIVATE play/absent.c)
endif()
