gdashmem_add_tool(gdashmem-info gdashmem info.c)
gdashmem_make_public(gdashmem-info)

# What `gdashmem-info --check` runs.
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(check ${device} check.c)
  gdashmem_make_private(check-${device})
endforeach()
