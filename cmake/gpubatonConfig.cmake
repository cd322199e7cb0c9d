# Gives gpubaton::gpubaton, the shared library, and gpubaton::gpubaton_static.
include(CMakeFindDependencyMacro)
if(NOT WIN32)
  find_dependency(Threads)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/gpubatonTargets.cmake)
