# SINGLE_POLLER: many waves that read a CQ across the bus would hold up the proxy's copies.
gdashmem_add_provider(ro KIND FALLBACK ID 3
  OPERATIONS wqe_slots fill_wqe ring_sq_db poll_cq SINGLE_POLLER
  SOURCES host.c proxy.c packets.c regions.c requests.c service.c memory.c)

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
