# Run by Embed.cmake: writes OUT, a C file that holds FILES one after another, or the shader made of SOURCES.
include(${CMAKE_CURRENT_LIST_DIR}/ArrayOf.cmake)

set(head "#include \"support/embedded.h\"\n")
if(FILES)
  array_of("${FILES}" bytes bytes)
  file(WRITE ${OUT} "${head}${bytes}const blob ${NAME} = {bytes, sizeof bytes - 1};\n")
  return()
endif()

string(TOUPPER ${NAME} variant)
set(glsl ${OUT}.${STAGE})
file(WRITE ${glsl} "#version 450\n#define VARIANT_${variant}\n")
foreach(source IN LISTS SOURCES)
  file(READ ${source} text)
  file(APPEND ${glsl} "${text}")
endforeach()
execute_process(COMMAND ${GLSLANG} --quiet -V -o ${OUT}.spv ${glsl} COMMAND_ERROR_IS_FATAL ANY)
array_of(${glsl} text text)
array_of(${OUT}.spv spirv spirv)
file(WRITE ${OUT}
     "${head}${text}${spirv}const shader ${NAME}_shader = {(const char *)text, {spirv, sizeof spirv - 1}};\n")
