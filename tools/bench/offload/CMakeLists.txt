foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(offload ${device} offload.c)
endforeach()
