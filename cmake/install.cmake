install(TARGETS gdashmem EXPORT gdashmem)
install(DIRECTORY include/ ${GDASHMEM_GENERATED_DIR}/ TYPE INCLUDE)
install(EXPORT gdashmem NAMESPACE gdashmem:: FILE gdashmem-config.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/gdashmem)

file(RELATIVE_PATH PKGCONFIG_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gdashmem.pc.in gdashmem.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gdashmem.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# rocSHMEM's names for the library and the package, so that existing builds need only a prefix.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(CREATE_LINK libgdashmem.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/librocshmem.so SYMBOLIC)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/librocshmem.so TYPE LIB)
install(FILES cmake/rocshmem-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rocshmem)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(gdashmem-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gdashmem-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/gdashmem)
