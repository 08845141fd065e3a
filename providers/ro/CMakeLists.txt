gdashmem_add_provider(ro KIND FALLBACK
  SOURCES host.c proxy.c packets.c requests.c service.c memory.c)

foreach(plugin mpi-openmpi mpi-mpich)
  if(TARGET ${plugin})
    target_sources(${plugin} PRIVATE mpi.c)
  endif()
endforeach()

gdashmem_find_packages(libfabric libfabric>=1.9)
if(libfabric_FOUND)
  gdashmem_add_plugin(netmod-libfabric libfabric.c)
  target_link_libraries(netmod-libfabric PRIVATE PkgConfig::libfabric)
else()
  gdashmem_note_left_out("ro over libfabric" "pkg-config must find libfabric")
endif()
