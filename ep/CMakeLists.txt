# The header joins the generated ones, which the wrappers find and which are installed.
configure_file(ep.h ${GDASHMEM_GENERATED_DIR}/gdashmem/ep.h COPYONLY)

add_library(gdashmem_ep SHARED agreement.c decode.c failures.c launch.c prefill.c setup.c
  topology.c)
target_link_libraries(gdashmem_ep PUBLIC gdashmem)
target_link_options(gdashmem_ep PRIVATE LINKER:--no-undefined)
set_target_properties(gdashmem_ep PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)
install(TARGETS gdashmem_ep EXPORT gdashmem)

foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_plugin(ep-${device} kernels/plugin.c)
  gdashmem_add_kernels(ep-${device} ${device} kernels/kernels.c FLAGS -DGDA_UNLISTED_MODULE)
  target_compile_definitions(ep-${device} PRIVATE GDA_UNLISTED_MODULE)
  set_target_properties(ep-${device} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(gdashmem_ep ep-${device})
endforeach()
add_library(gdashmem::gdashmem_ep ALIAS gdashmem_ep)
