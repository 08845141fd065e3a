foreach(device IN LISTS GDASHMEM_DEVICES)
  string(TOUPPER ${device} upper)
  gdashmem_add_plugin(streams-${device} plugin.c)
  gdashmem_add_kernels(streams-${device} ${device} kernel.c list_kernel.c
    FLAGS -DGDA_UNLISTED_MODULE)
  target_compile_definitions(streams-${device} PRIVATE GDA_PLUGIN_${upper} GDA_UNLISTED_MODULE)
  set_target_properties(streams-${device} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endforeach()
