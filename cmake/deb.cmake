# `cpack` in the build directory makes one .deb of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The gdashmem contributors" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "Verb-style calls, rocSHMEM's API and OpenSHMEM 1.5 for AMD GPUs,
NVIDIA GPUs and CPUs: the library, its headers, tools and a NIC simulator.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)

# Only plug-ins link more than libc, and the library starts without them.
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc ERROR_QUIET)
string(REGEX MATCH "[0-9.]+" libc "${libc}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${libc}), libstdc++6")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ibverbs-providers, libhwloc15")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfabric1, libopenmpi3, libmpich12, libpmix2")

file(CONFIGURE OUTPUT deb/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/deb/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# The packager's umask must not reach the folders.
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_BINARY_DIR}/deb/modes.cmake)
file(WRITE ${CPACK_PRE_BUILD_SCRIPTS} [[
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
]])

# Naming the one component leaves install_manifest.txt alone, which `sudo cmake --install` may own.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} gdashmem Unspecified /)
include(CPack)
