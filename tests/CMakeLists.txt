# Each test_NAME.c in these folders is a group of gpubaton_tests.
file(GLOB sources CONFIGURE_DEPENDS drivers/test_*.c processes/test_*.c programs/test_*.c stress/test_*.c)
list(FILTER sources EXCLUDE REGEX test_glx)
if(GBT_SANITIZE STREQUAL thread) # those with threads, the library's or their own
  list(FILTER sources INCLUDE REGEX "test_(channel|channel_protocol|copies|fence|lifetime|pool|ring|threads)\\.c$")
endif()
list(TRANSFORM sources REPLACE ".*/test_(.+)\\.c$" "\\1" OUTPUT_VARIABLE groups)
list(TRANSFORM groups REPLACE ".+" "X(\\0)" OUTPUT_VARIABLE entries)
list(JOIN entries " " entries)
file(CONFIGURE OUTPUT groups.h CONTENT "#define GROUPS(X) ${entries}\n")
add_executable(gpubaton_tests ${sources} drivers/reference.c processes/channel_peer.c processes/channels.c
               processes/peer.c stress/footprint.c stress/life.c fixtures/call_paths.c fixtures/driver_faults.c
               fixtures/harness.c fixtures/main.c fixtures/own_vulkan.c fixtures/staged_semaphores.c fixtures/taps.c
               fixtures/thunks.c)
gbt_embed_shader(gpubaton_tests corner_vertex vert drivers/corner.glsl)
gbt_embed_shader(gpubaton_tests corner_fragment frag drivers/corner.glsl)
if(GBT_HAVE_CUDA)
  gbt_embed_module(gpubaton_tests kernels fixtures/kernels.cu)
  gbt_embed_module(gpubaton_tests battery drivers/battery.cu)
  gbt_embed_module(gpubaton_tests battery_ptx drivers/battery.cu OPTIONS -ptx -arch=sm_80)
  foreach(arch sm_90 sm_120) # with the default, one for each family of machine code
    gbt_embed_module(gpubaton_tests battery_${arch} drivers/battery.cu OPTIONS -cubin -arch=${arch})
  endforeach()
  gbt_embed_module(gpubaton_tests kernels_ptx fixtures/kernels.cu OPTIONS -ptx -arch=sm_75)
  gbt_embed_module(gpubaton_tests compressed fixtures/kernels.cu OPTIONS -fatbin -arch=sm_75 -Xfatbin -compress-all)
  foreach(arch sm_75 sm_90)
    gbt_embed_module(gpubaton_tests ${arch} fixtures/kernels.cu OPTIONS -cubin -arch=${arch})
  endforeach()
  foreach(need talks managed)
    string(TOUPPER ${need} macro)
    gbt_embed_module(gpubaton_tests ${need} fixtures/kernels.cu OPTIONS -fatbin -arch=sm_75 -D${macro})
    gbt_embed_module(gpubaton_tests ${need}_ptx fixtures/kernels.cu OPTIONS -ptx -arch=sm_75 -D${macro})
  endforeach()
endif()
target_include_directories(gpubaton_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
if(GBT_HAVE_NVDEC)
  target_include_directories(gpubaton_tests SYSTEM PRIVATE ${GBT_NVDEC_INCLUDE})
  target_compile_definitions(gpubaton_tests PRIVATE HAVE_NVDEC)
endif()
target_link_libraries(gpubaton_tests PRIVATE gbt_support gpubaton_checked ${GBT_CMOCKA} Threads::Threads)
target_link_options(gpubaton_tests PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free
                    LINKER:--wrap=gbti_assertion_failed,--wrap=close,--wrap=gbti_order_begin_locked
                    LINKER:--wrap=gbti_vk_make_device,--wrap=gbti_cu_describe,--wrap=gbti_vk_state_capabilities
                    LINKER:--wrap=gbti_library_function,--wrap=gbti_gl_check
                    LINKER:--wrap=gbti_vk_semaphore_create,--wrap=gbti_vk_semaphore_destroy
                    LINKER:--wrap=gbti_vk_semaphore_export,--wrap=gbti_vk_semaphore_import,--wrap=getsockopt)

foreach(group IN LISTS groups)
  add_test(NAME ${group} COMMAND gpubaton_tests ${group})
endforeach()
if(GBT_SANITIZE STREQUAL thread)
  target_sources(gpubaton_tests PRIVATE fixtures/thread_sanitizer.c)
  return()
endif()

add_executable(gpubaton_glx_tests drivers/test_glx.c fixtures/harness.c)
target_link_libraries(gpubaton_glx_tests PRIVATE gbt_support gpubaton ${GBT_CMOCKA} OpenGL::GLX X11::X11)

# The adapter's tests are a program of their own, as they link FFmpeg.
if(TARGET PkgConfig::ffmpeg)
  add_executable(gpubaton_ffmpeg_tests drivers/ffmpeg_adapter.c fixtures/harness.c)
  set(ffmpeg_tests gpubaton_ffmpeg_tests)
  target_link_libraries(gpubaton_ffmpeg_tests PRIVATE gbt_support gpubaton ${GBT_CMOCKA} PkgConfig::ffmpeg)
  add_test(NAME ffmpeg_adapter COMMAND gpubaton_ffmpeg_tests)
  set_tests_properties(ffmpeg_adapter PROPERTIES ENVIRONMENT VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
                       FAIL_REGULAR_EXPRESSION "Validation Error")
else()
  add_test(NAME ffmpeg_adapter COMMAND ${CMAKE_COMMAND} -E echo "unsupported: FFmpeg 5.1 or later is missing")
  set_tests_properties(ffmpeg_adapter PROPERTIES SKIP_REGULAR_EXPRESSION "^unsupported: ")
endif()

add_executable(gpubaton_cpp_tests programs/cpp_header.cpp)
set_target_properties(gpubaton_cpp_tests PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_link_libraries(gpubaton_cpp_tests PRIVATE gpubaton ${GBT_CMOCKA})
add_test(NAME cpp_header COMMAND gpubaton_cpp_tests)

if(GBT_SANITIZE MATCHES address)
  foreach(program gpubaton_tests gpubaton_glx_tests ${ffmpeg_tests} gpubaton_cpp_tests gpubaton_cli)
    target_sources(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/sanitizer.c)
  endforeach()
endif()

# These groups run again with a stand-in for the CUDA driver, which only their processes find.
# It shares Mesa's software device, so they are told to take that on any machine.
if(GBT_HAVE_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS doubles/*.c)
  add_library(cuda_double SHARED ${sources} ../support/app.c ../support/library.c ../support/system.c)
  set_source_files_properties(../support/app.c ../support/library.c ../support/system.c
                              PROPERTIES COMPILE_OPTIONS "-fvisibility=hidden;-ffunction-sections")
  target_include_directories(cuda_double PRIVATE .. ../include)
  target_include_directories(cuda_double SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${GBT_GL_INCLUDE} ${GBT_VULKAN_INCLUDE})
  target_link_options(cuda_double PRIVATE LINKER:--gc-sections)
  set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/doubles)
  file(GLOB lavapipe /usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json /usr/share/vulkan/icd.d/lvp_icd.json)
  set(on_mesa VK_ICD_FILENAMES=${lavapipe} __EGL_VENDOR_LIBRARY_FILENAMES=/usr/share/glvnd/egl_vendor.d/50_mesa.json)
  foreach(group channel_tensors cuda host steady threads)
    add_test(NAME ${group}_on_the_cuda_double COMMAND gpubaton_tests ${group})
    set_tests_properties(${group}_on_the_cuda_double PROPERTIES LABELS best-sanitized
                         ENVIRONMENT "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/doubles;${on_mesa}")
  endforeach()
endif()

set_tests_properties(d3d12 PROPERTIES ENVIRONMENT VKD3D_DEBUG=err)
add_test(NAME glx COMMAND xvfb-run -a $<TARGET_FILE:gpubaton_glx_tests>)

find_program(GBT_PYTHON python3 HINTS /usr/bin REQUIRED) # the system's, which has the system's Pillow
function(gbt_test_scripts)
  foreach(script IN LISTS ARGN)
    add_test(NAME ${script} COMMAND ${GBT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/programs/test_${script}.py -v)
    set_tests_properties(${script} PROPERTIES ENVIRONMENT GPUBATON=$<TARGET_FILE:gpubaton_cli>)
  endforeach()
endfunction()
gbt_test_scripts(channel_commands command demo files play)

if(GBT_SANITIZE) # these pairs still reach every backend, and the plain build has validated them
  set_property(TEST command APPEND PROPERTY ENVIRONMENT GBT_VERIFY_API=vulkan)
  set_property(TEST faults APPEND PROPERTY ENVIRONMENT GBT_TEST_PATH_DEPTH=3) # a new hub is slow, as on a GPU
else()
  gbt_test_scripts(cpp docs figures installation packaging)
  find_program(GBT_CLANG clang)
  if(GBT_CLANG)
    set(fuzz ${PROJECT_SOURCE_DIR}/scripts/fuzz.sh)
    add_test(NAME fuzz_channel COMMAND ${fuzz} channel ${CMAKE_CURRENT_BINARY_DIR}/fuzz -seed=1 -runs=300000)
    add_test(NAME fuzz_video COMMAND ${fuzz} video ${CMAKE_CURRENT_BINARY_DIR}/fuzz -seed=1 -runs=50000)
    if(GBT_HAVE_CUDA)
      add_test(NAME fuzz_module COMMAND ${fuzz} module ${CMAKE_CURRENT_BINARY_DIR}/fuzz -seed=1 -runs=50000)
      set_tests_properties(fuzz_module PROPERTIES ENVIRONMENT CUDACXX=${CUDAToolkit_NVCC_EXECUTABLE})
    endif()
  endif()
  find_program(GBT_PYTEST pytest PATHS ${PROJECT_BINARY_DIR}/venv/bin NO_DEFAULT_PATH) # see scripts/venv.sh
  if(GBT_HAVE_PYTHON AND GBT_PYTEST)
    add_test(NAME python COMMAND xvfb-run -a ${GBT_PYTEST} ${PROJECT_SOURCE_DIR}/python/tests)
    add_test(NAME wheel COMMAND ${GBT_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/programs/test_wheel.py)
    add_test(NAME reference COMMAND ${GBT_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/programs/test_reference.py)
    set_tests_properties(python wheel PROPERTIES COST 200 ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
    if(EXISTS ${PROJECT_BINARY_DIR}/torch/bin/python) # ./run test fetches it.
      file(GLOB packages ${PROJECT_BINARY_DIR}/venv/lib/*/site-packages)
      add_test(NAME examples_with_torch COMMAND ${PROJECT_BINARY_DIR}/torch/bin/python -B -m pytest
                                                ${PROJECT_SOURCE_DIR}/python/tests/test_examples.py)
      set_property(TEST examples_with_torch PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python:${packages})
    endif()
    set_property(TEST reference PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/docsite)
  endif()
  file(GLOB old_ptxas ${PROJECT_BINARY_DIR}/venv/lib/*/site-packages/nvidia/cuda_nvcc/bin/ptxas)
  if(GBT_HAVE_CUDA AND old_ptxas) # the compiler of driver 525
    add_test(NAME portable_ptx COMMAND ${old_ptxas} -arch=sm_60 -O1 -o /dev/null ${PROJECT_BINARY_DIR}/src/convert.ptx)
    add_test(NAME portable_paint_ptx COMMAND ${old_ptxas} -arch=sm_60 -O1 -o /dev/null ${PROJECT_BINARY_DIR}/python/paint.ptx)
  endif()
  foreach(example IN LISTS GBT_EXAMPLES)
    set(display "")
    if(example IN_LIST GBT_WINDOW_EXAMPLES)
      set(display xvfb-run -a)
    endif()
    add_test(NAME example_${example} COMMAND ${display} ${PROJECT_BINARY_DIR}/examples/${example})
    set_tests_properties(example_${example} PROPERTIES SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "Validation "
                         SKIP_REGULAR_EXPRESSION "^unsupported: "
                         ENVIRONMENT VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation)
  endforeach()
  if(TARGET imgui_texture) # Mesa would otherwise give a later version than the one that is asked for.
    set_property(TEST example_imgui_texture APPEND PROPERTY ENVIRONMENT MESA_GL_VERSION_OVERRIDE=3.3)
  endif()
  if(GBT_NVTX_INCLUDE)
    add_library(nvtx_listener MODULE fixtures/nvtx_listener.c)
    target_include_directories(nvtx_listener SYSTEM PRIVATE ${GBT_NVTX_INCLUDE})
    add_test(NAME nvtx COMMAND vulkan_host)
    set_tests_properties(nvtx PROPERTIES ENVIRONMENT NVTX_INJECTION64_PATH=$<TARGET_FILE:nvtx_listener>
                         PASS_REGULAR_EXPRESSION "<port 'vulkan' releases 'unnamed' .discard.><port 'host' acquires")
  endif()
  foreach(example IN LISTS GBT_MISSING_EXAMPLES)
    add_test(NAME example_${example} COMMAND ${CMAKE_COMMAND} -E echo "unsupported: the example's library is missing")
    set_tests_properties(example_${example} PROPERTIES SKIP_REGULAR_EXPRESSION "^unsupported: ")
  endforeach()
endif()
set_tests_properties(channel_commands command convert demo faults files play ycbcr PROPERTIES COST 100) # the longest start first
set_tests_properties(${groups} ffmpeg_adapter glx channel_commands demo files PROPERTIES LABELS best-sanitized)
set_tests_properties(ordering channel_kills scaling stalls PROPERTIES RUN_SERIAL ON LABELS best-plain) # races need a free core
set_tests_properties(cuda decoder soak PROPERTIES RUN_SERIAL ON) # they watch the whole GPU's memory
set_tests_properties(soak PROPERTIES LABELS best-plain) # a sanitizer holds freed memory back
set_tests_properties(play PROPERTIES LABELS best-plain) # `files` runs the player under the sanitizers
