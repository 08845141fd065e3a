file(RELATIVE_PATH bin_to_include ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# The installed copy finds its headers beside it, and the one in the build tree in the sources.
function(gdashmem_add_wrapper COMPILER VARIABLE)
  set(name gdashmem-${COMPILER})
  set(INCLUDES ${PROJECT_SOURCE_DIR}/include ${GDASHMEM_GENERATED_DIR})
  configure_file(wrapper.sh ${GDASHMEM_BIN_DIR}/${name} @ONLY)
  set(INCLUDES ${bin_to_include})
  configure_file(wrapper.sh ${name} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/${name} TYPE BIN)
endfunction()

gdashmem_add_wrapper(cc CC)
gdashmem_add_wrapper(c++ CXX)
