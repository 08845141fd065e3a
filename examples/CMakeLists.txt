# Each example checks its own result.
foreach(example hello exchange)
  foreach(device IN LISTS GDASHMEM_DEVICES)
    gdashmem_add_program(${example} ${device} ${example}.c)
  endforeach()
  add_test(NAME examples.${example} COMMAND gdashmem-run -n 3 $<TARGET_FILE:${example}-cpu>)
endforeach()
