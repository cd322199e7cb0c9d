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

# A CUDA module; further arguments are the headers that it includes.
function(gbt_embed_module target name source)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}_module.c)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  add_custom_command(OUTPUT ${out}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=all-major -I${PROJECT_SOURCE_DIR} -o ${fatbin}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DBINARY=${fatbin} -DOUT=${out} -P ${GBT_EMBED_SCRIPT}
    DEPENDS ${source} ${ARGN} ${PROJECT_SOURCE_DIR}/support/kernels/portable.h ${GBT_EMBED_SCRIPT} VERBATIM)
  target_sources(${target} PRIVATE ${out})
endfunction()
