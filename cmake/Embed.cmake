# Compiles GPU code and links it into a target, as the `shader` and `blob` objects of support/embedded.h.
set(GBT_EMBED_SCRIPT ${CMAKE_CURRENT_LIST_DIR}/EmbedScript.cmake)

# One GLSL shader for Vulkan and OpenGL: the prelude, then the sources, with VARIANT_<name> defined.
function(gbt_embed_shader target name stage)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  list(PREPEND sources ${PROJECT_SOURCE_DIR}/support/kernels/prelude.glsl)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}_shader.c)
  add_custom_command(OUTPUT ${out}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DSTAGE=${stage} "-DSOURCES=${sources}" -DGLSLANG=${GBT_GLSLANG}
            -DOUT=${out} -P ${GBT_EMBED_SCRIPT}
    DEPENDS ${sources} ${GBT_EMBED_SCRIPT} VERBATIM)
  target_sources(${target} PRIVATE ${out})
endfunction()

# An OpenCL program's text: the prelude, then the sources.
function(gbt_embed_program target name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  list(PREPEND sources ${PROJECT_SOURCE_DIR}/support/kernels/prelude.cl)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}_program.c)
  add_custom_command(OUTPUT ${out}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name}_program "-DFILES=${sources}" -DOUT=${out} -P ${GBT_EMBED_SCRIPT}
    DEPENDS ${sources} ${GBT_EMBED_SCRIPT} VERBATIM)
  target_sources(${target} PRIVATE ${out})
endfunction()

# A CUDA module: a fatbin for every architecture, unless OPTIONS for nvcc say otherwise. Further arguments are the
# headers that it includes.
function(gbt_embed_module target name source)
  cmake_parse_arguments(PARSE_ARGV 3 given "" "" OPTIONS)
  if(NOT given_OPTIONS)
    set(given_OPTIONS -fatbin ${GBT_NVCC_TARGETS})
  endif()
  set(out ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}_module.c)
  set(code ${CMAKE_CURRENT_BINARY_DIR}/${name}.module)
  add_custom_command(OUTPUT ${out}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${given_OPTIONS} -I${PROJECT_SOURCE_DIR} -o ${code}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name}_module -DFILES=${code} -DOUT=${out} -P ${GBT_EMBED_SCRIPT}
    DEPENDS ${source} ${given_UNPARSED_ARGUMENTS} ${PROJECT_SOURCE_DIR}/support/kernels/portable.h ${GBT_EMBED_SCRIPT}
    VERBATIM)
  target_sources(${target} PRIVATE ${out})
endfunction()
