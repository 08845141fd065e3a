gdashmem_add_program(options cpu options.c)
foreach(configuration ipc-64 mlx5-32)
  add_test(NAME worlds.options.${configuration} COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh
    ${PROJECT_BINARY_DIR} worlds/options-cpu ${configuration} 2)
endforeach()
