gdashmem_add_program(options cpu options.c)
foreach(configuration ipc-64 mlx5-32)
  add_test(NAME worlds.options.${configuration} COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh
    ${PROJECT_BINARY_DIR} worlds/options-cpu ${configuration} 2)
endforeach()

foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(serving ${device} serving.c)
  target_link_libraries(serving-${device} PRIVATE Threads::Threads)
endforeach()
# These have no kernels, and so run on any device.
foreach(program ended interrupts many)
  add_executable(worlds-${program} ${program}.c)
  target_link_libraries(worlds-${program} PRIVATE gdashmem Threads::Threads)
  set_target_properties(worlds-${program} PROPERTIES OUTPUT_NAME ${program})
endforeach()
add_test(NAME worlds.serving COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR})
add_test(NAME worlds.ended COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh ${PROJECT_BINARY_DIR}
  worlds/ended ipc-32 2)
set_tests_properties(worlds.ended PROPERTIES ENVIRONMENT ROCSHMEM_DEVICE=cpu)
