set(groups access adopt adopt_opengl copies cuda devices drawing errors fence host lifetime model opengl ordering pool share
           steady textures threads vulkan)
list(TRANSFORM groups REPLACE ".+" "test_\\0.c" OUTPUT_VARIABLE sources)
add_executable(gpubaton_tests ${sources} harness.c main.c own_vulkan.c peer.c taps.c)
gbt_embed_shader(gpubaton_tests corner_vertex vert corner.glsl)
gbt_embed_shader(gpubaton_tests corner_fragment frag corner.glsl)
target_include_directories(gpubaton_tests PRIVATE ../src) # for taps.c
target_link_libraries(gpubaton_tests PRIVATE gbt_support gpubaton_static ${GBT_CMOCKA} Threads::Threads)
target_link_options(gpubaton_tests PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=gbti_order_begin
                    LINKER:--wrap=gbti_vk_make_device,--wrap=gbti_cu_describe)

add_executable(gpubaton_glx_tests test_glx.c harness.c)
target_link_libraries(gpubaton_glx_tests PRIVATE gbt_support gpubaton ${GBT_CMOCKA} OpenGL::GLX X11::X11)

if(GBT_SANITIZE MATCHES address)
  foreach(program gpubaton_tests gpubaton_glx_tests gpubaton_cli)
    target_sources(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/sanitizer.c)
  endforeach()
endif()

foreach(group IN LISTS groups)
  add_test(NAME ${group} COMMAND gpubaton_tests ${group})
endforeach()
add_test(NAME glx COMMAND xvfb-run -a $<TARGET_FILE:gpubaton_glx_tests>)

find_program(GBT_PYTHON python3 HINTS /usr/bin REQUIRED) # the system's, which has the system's Pillow
foreach(script command demo)
  add_test(NAME ${script} COMMAND ${GBT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${script}.py -v)
  set_tests_properties(${script} PROPERTIES ENVIRONMENT GPUBATON=$<TARGET_FILE:gpubaton_cli>)
endforeach()

if(NOT GBT_SANITIZE)
  add_test(NAME packaging COMMAND ${GBT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_packaging.py -v)
  set_tests_properties(packaging PROPERTIES ENVIRONMENT GPUBATON=$<TARGET_FILE:gpubaton_cli>)
  foreach(example IN LISTS GBT_EXAMPLES)
    add_test(NAME example_${example} COMMAND ${PROJECT_BINARY_DIR}/examples/${example})
    set_tests_properties(example_${example} PROPERTIES SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "Validation "
                         ENVIRONMENT VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation)
  endforeach()
endif()
