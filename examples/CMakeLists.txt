foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(exchange ${device} exchange.c)
endforeach()
