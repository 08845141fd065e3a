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

# OpenSHMEM's names. They have a folder of their own, so that they do not shadow Open MPI's.
set(folder ${GDASHMEM_PLUGIN_DIR}/bin)
file(RELATIVE_PATH to_bin ${folder} ${GDASHMEM_BIN_DIR})
file(MAKE_DIRECTORY ${folder})
set(names oshcc oshc++ oshcxx oshrun)
set(commands cc c++ c++ run)
foreach(name command IN ZIP_LISTS names commands)
  file(CREATE_LINK ${to_bin}/gdashmem-${command} ${folder}/${name} SYMBOLIC)
  install(FILES ${folder}/${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/gdashmem/bin)
endforeach()
