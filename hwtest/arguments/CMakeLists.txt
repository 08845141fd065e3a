gdashmem_add_program(arguments cpu arguments.c)
foreach(configuration ipc-32 mlx5-32 mixed-bnxt ro-openmpi)
  if(configuration IN_LIST configurations)
    add_test(NAME arguments.${configuration} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../run.sh
      ${PROJECT_BINARY_DIR} arguments/arguments-cpu ${configuration} 3)
  endif()
endforeach()

add_executable(mistakes mistakes.c)
target_link_libraries(mistakes PRIVATE gdashmem)
add_test(NAME arguments.processes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/processes.sh ${PROJECT_BINARY_DIR})
