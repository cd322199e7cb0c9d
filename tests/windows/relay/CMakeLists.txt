# The relays let the Windows build use Linux's Vulkan, CUDA and NVDEC drivers under Wine. They are in a folder of their own, with a
# copy of the command, so that nothing else finds them.
set(folder ${PROJECT_BINARY_DIR}/relay)

# The Vulkan relay exports each function that the library or the command loads.
set(tables ${PROJECT_SOURCE_DIR}/src/backend/vulkan/functions.h ${PROJECT_SOURCE_DIR}/support/vk.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
set(exports "X(GetMemoryHostPointerPropertiesEXT)")
foreach(table IN LISTS tables)
  file(READ ${table} text)
  string(REGEX MATCHALL "X\\([A-Z][A-Za-z0-9]+\\)" names "${text}")
  list(APPEND exports ${names})
endforeach()
list(FILTER exports EXCLUDE REGEX "DebugUtils|FdKHR")
list(REMOVE_DUPLICATES exports)
list(TRANSFORM exports REPLACE "^X(.*)" "RELAY_VULKAN\\1\n")
string(JOIN "" exports ${exports})
file(CONFIGURE OUTPUT vulkan_exports.inc CONTENT "${exports}")

foreach(relay "vulkan-1;vulkan.c" "nvcuda;cuda.c" "nvcuvid;nvdec.c")
  list(POP_FRONT relay name)
  add_library(${name}_relay SHARED ${relay} linux.c)
  target_include_directories(${name}_relay PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${name}_relay SYSTEM PRIVATE ${GBT_VULKAN_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(${name}_relay PROPERTIES PREFIX "" OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder})
endforeach()
foreach(name channels relayed)
  add_executable(test_${name} test_${name}.c ../harness.c)
  target_link_libraries(test_${name} PRIVATE gbt_support gpubaton)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
endforeach()
add_test(NAME channels COMMAND ${folder}/with-relays $<TARGET_FILE:test_channels>)
find_program(GBT_LINUX_COMPILER cc REQUIRED)
add_custom_command(OUTPUT ${folder}/preload.so
  COMMAND ${GBT_LINUX_COMPILER} -shared -fPIC -o ${folder}/preload.so ${CMAKE_CURRENT_SOURCE_DIR}/preload.c
  DEPENDS preload.c vulkan-1_relay VERBATIM)
add_custom_target(beside_the_relays ALL
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:gpubaton> $<TARGET_FILE:gpubaton_cli>
          ${CMAKE_CURRENT_SOURCE_DIR}/with-relays ${folder}
  DEPENDS ${folder}/preload.so)
