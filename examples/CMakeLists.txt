# The target examples-DEVICE builds every example. GPU compilers are slow, so a plain build gives
# them only moe, and a test has the others' device code parsed.
set(small_examples hello exchange pingpong halo kv_cache)
foreach(device IN LISTS GDASHMEM_DEVICES)
  add_custom_target(examples-${device})
  foreach(example IN LISTS small_examples ITEMS moe)
    gdashmem_add_program(${example} ${device} ${example}.c)
    add_dependencies(examples-${device} ${example}-${device})
    if(NOT device STREQUAL cpu AND example IN_LIST small_examples)
      set_target_properties(${example}-${device} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endforeach()
endforeach()

add_test(NAME examples.cpu COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} cpu)
if(hip IN_LIST GDASHMEM_DEVICES)
  list(TRANSFORM small_examples APPEND .c)
  add_test(NAME examples.hip-syntax WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${GDASHMEM_COMPILE_hip} --cuda-device-only -fsyntax-only -c ${small_examples})
endif()
