# What is installed besides the plug-ins and programs. Every path in it is relative.
include(CMakePackageConfigHelpers)
set(packages ${CMAKE_INSTALL_LIBDIR}/cmake)

install(TARGETS gdashmem EXPORT gdashmem)
install(DIRECTORY include/ ${GDASHMEM_GENERATED_DIR}/ TYPE INCLUDE)

# The manual keeps the source tree's layout, so that its links work. Debian wants `copyright`.
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples TYPE DOC FILES_MATCHING REGEX "\\.(c|h|md)$")
install(DIRECTORY python/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/python
  FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)

install(EXPORT gdashmem NAMESPACE gdashmem:: FILE gdashmem-config.cmake
  DESTINATION ${packages}/gdashmem)
write_basic_package_version_file(gdashmem-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gdashmem-config-version.cmake DESTINATION ${packages}/gdashmem)

file(RELATIVE_PATH PKGCONFIG_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gdashmem.pc.in gdashmem.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gdashmem.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# rocSHMEM's names and version for the library and the package, so that existing builds need only
# a prefix.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(CREATE_LINK libgdashmem.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/librocshmem.so SYMBOLIC)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/librocshmem.so TYPE LIB)

# Builds name rocSHMEM's archive. This one is a linker script.
file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/librocshmem.a
  CONTENT "INPUT(libgdashmem.so.${PROJECT_VERSION_MAJOR})\n")
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/librocshmem.a TYPE LIB)

# Some builds have only include/rocshmem on their path.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ../gdashmem ${PROJECT_BINARY_DIR}/links/gdashmem SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/links/gdashmem DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rocshmem)

file(STRINGS include/rocshmem/rocshmem_config.h rocshmem_version REGEX "define ROCSHMEM_VERSION ")
string(REGEX MATCH "[0-9.]+" rocshmem_version "${rocshmem_version}")
write_basic_package_version_file(rocshmem-config-version.cmake VERSION ${rocshmem_version}
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/rocshmem-config.cmake ${PROJECT_BINARY_DIR}/rocshmem-config-version.cmake
  DESTINATION ${packages}/rocshmem)
