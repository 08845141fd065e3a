install(TARGETS gdashmem EXPORT gdashmem)
install(DIRECTORY include/ ${GDASHMEM_GENERATED_DIR}/ TYPE INCLUDE)
install(EXPORT gdashmem NAMESPACE gdashmem:: FILE gdashmem-config.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/gdashmem)

file(RELATIVE_PATH PKGCONFIG_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gdashmem.pc.in gdashmem.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gdashmem.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
