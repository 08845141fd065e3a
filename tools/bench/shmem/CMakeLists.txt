# The GPU versions take minutes to compile, so they are built only when named.
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(bench ${device} main.c data.c rates.c transfers.c latencies.c
    collectives.c reductions.c streams.c)
  if(NOT device STREQUAL cpu)
    set_target_properties(bench-${device} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()
