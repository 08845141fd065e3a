gdashmem_add_program(regions cpu regions.c)
foreach(configuration IN LISTS configurations)
  add_test(NAME regions.${configuration} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../run.sh
    ${PROJECT_BINARY_DIR} regions/regions-cpu ${configuration} 3)
endforeach()
