foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(streambench ${device} streambench.c)
endforeach()
