gdashmem_add_program(arguments cpu arguments.c)
foreach(configuration ipc-32 mlx5-32 mixed-bnxt ro-openmpi)
  if(configuration IN_LIST configurations)
    add_test(NAME arguments.${configuration} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../run.sh
      ${PROJECT_BINARY_DIR} arguments/arguments-cpu ${configuration} 3)
  endif()
endforeach()
