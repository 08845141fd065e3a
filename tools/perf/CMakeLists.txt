gdashmem_add_tool(gdashmem-perf gdashmem front.c)
gdashmem_make_public(gdashmem-perf)

# gdashmem-perf itself links no GPU runtime: it runs one of these.
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(perf ${device} main.c post.c sweeps.c)
  gdashmem_make_private(perf-${device})
endforeach()
