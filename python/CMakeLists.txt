# The package is laid out in the build folder as it is in a wheel, so PYTHONPATH can point at either.
set(package ${CMAKE_CURRENT_BINARY_DIR}/gpubaton)

set(sources calls.c constants.c dlpack.c errors.c gather.c handle.c invoke.c deferred.c marshal.c module.c
    paint/on_host.c records.c unbroken.c)
if(GBT_HAVE_CUDA)
  list(APPEND sources driver.c paint/on_cuda.c segments.c streams.c)
else()
  list(APPEND sources cuda_absent.c)
endif()
list(TRANSFORM sources PREPEND native/)
add_library(gpubaton_python MODULE ${sources} ../support/library.c ../display/window.c)
target_include_directories(gpubaton_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS} ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(gpubaton_python PRIVATE ${PROJECT_SOURCE_DIR})
set_source_files_properties(native/paint/on_host.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
if(GBT_HAVE_CUDA)
  add_custom_command(OUTPUT paint_module.c BYPRODUCTS paint.ptx
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -ptx -arch=compute_75 -o paint.new.ptx ${CMAKE_CURRENT_SOURCE_DIR}/native/paint/kernels.cu
    COMMAND ${CMAKE_COMMAND} -DIN=paint.new.ptx -DOUT=paint.ptx -P ${PROJECT_SOURCE_DIR}/cmake/PortablePtx.cmake
    COMMAND ${CMAKE_COMMAND} -DNAME=paint_module -DFILES=paint.ptx -DOUT=paint_module.c -P ${PROJECT_SOURCE_DIR}/cmake/EmbedScript.cmake
    DEPENDS native/paint/kernels.cu native/paint/job.h native/paint/pixel.h VERBATIM)
  target_sources(gpubaton_python PRIVATE paint_module.c)
endif()
if(WIN32) # scripts/pack_windows_wheel.py makes the wheel.
  target_link_libraries(gpubaton_python PRIVATE gpubaton ${GBT_WINDOWS_PYTHON}/python3.dll -l:libwinpthread.a)
  set_target_properties(gpubaton_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .pyd)
  return()
endif()
target_link_libraries(gpubaton_python PRIVATE gpubaton Threads::Threads m ${CMAKE_DL_LIBS})
set_target_properties(gpubaton_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} C_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)

if(SKBUILD) # a wheel has no links, so the library goes in under its soname alone
  set_target_properties(gpubaton PROPERTIES VERSION 0)
  install(TARGETS gpubaton_python gpubaton LIBRARY DESTINATION gpubaton NAMELINK_SKIP)
  install(FILES ${PROJECT_BINARY_DIR}/left_out.txt DESTINATION gpubaton)
  add_custom_target(gpubaton_wheel DEPENDS gpubaton_python)
  if(TARGET gpubaton_cli)
    add_dependencies(gpubaton_wheel gpubaton_cli)
    set_target_properties(gpubaton_cli PROPERTIES INSTALL_RPATH $ORIGIN/..)
    install(TARGETS gpubaton_cli DESTINATION gpubaton/bin)
  endif()
  return()
endif()

file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/gpubaton ${package}/bin/gpubaton SYMBOLIC)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gpubaton gpubaton/*.py gpubaton/*.pyi
     gpubaton/*.js gpubaton/*.html gpubaton/py.typed)
foreach(name IN LISTS files)
  get_filename_component(folder ${package}/${name} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gpubaton/${name} ${package}/${name} SYMBOLIC)
endforeach()
