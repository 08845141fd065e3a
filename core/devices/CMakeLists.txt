gdashmem_add_plugin(loader-cuda gpu/nvidia_loader.c)

# What each GPU vendor offers below its runtime.
if(TARGET device-cuda)
  target_sources(device-cuda PRIVATE gpu/streams.c gpu/nvidia.c gpu/nvml.c)
  target_link_libraries(device-cuda PRIVATE ${CMAKE_DL_LIBS})
endif()
if(TARGET device-hip)
  target_sources(device-hip PRIVATE gpu/streams.c gpu/amd.c gpu/amd_dma.c gpu/hsa.c)
  target_link_libraries(device-hip PRIVATE ${CMAKE_DL_LIBS})
endif()
