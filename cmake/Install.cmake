# What `cmake --install` and CPack give. Nothing installed names its prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpubaton)

install(TARGETS gpubaton gpubaton_static EXPORT gpubaton INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/gpubaton TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(FILES CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples include TYPE DOC PATTERN __pycache__ EXCLUDE) # the manual links to those
install(EXPORT gpubaton NAMESPACE gpubaton:: FILE gpubatonTargets.cmake DESTINATION ${package_folder})
# Any later version will do, as none breaks a program.
write_basic_package_version_file(gpubatonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gpubatonConfig.cmake ${PROJECT_BINARY_DIR}/gpubatonConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(WIN32)
  set(private_libraries "-luser32 -lgdi32")
else()
  set(private_libraries "-pthread -ldl")
endif()
configure_file(cmake/gpubaton.pc.in gpubaton.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gpubaton.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET gpubaton_cli)
  file(RELATIVE_PATH command_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(gpubaton_cli PROPERTIES INSTALL_RPATH $ORIGIN/${command_to_library})
  install(TARGETS gpubaton_cli)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT WIN32)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The gpubaton project")
  set(CPACK_PACKAGE_DESCRIPTION "CUDA, Vulkan, OpenGL, OpenCL, Direct3D and NVDEC work on the same memory,\nwith no copy and no host wait.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, libegl1, libglfw3") # these are loaded at run time
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, libvkd3d1, ffmpeg")
  include(CPack)
endif()
