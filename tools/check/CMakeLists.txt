# What `gdashmem-info --check` runs.
target_sources(gdashmem-info PRIVATE ../paths.c)
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(check ${device} check.c)
  gdashmem_make_private(check-${device})
endforeach()
