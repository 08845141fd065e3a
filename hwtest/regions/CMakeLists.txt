gdashmem_add_program(regions cpu regions.c)
gdashmem_add_program(guards cpu guards.c)
gdashmem_add_program(own_memory cpu own_memory.c)

# GPU compilers are slow, so a plain build leaves these to scripts/gpu-test.sh.
foreach(device IN LISTS GDASHMEM_DEVICES)
  if(NOT device STREQUAL cpu)
    foreach(program guards own_memory)
      gdashmem_add_program(${program} ${device} ${program}.c)
      set_target_properties(${program}-${device} PROPERTIES EXCLUDE_FROM_ALL ON)
    endforeach()
  endif()
endforeach()

if(cuda IN_LIST GDASHMEM_DEVICES)
  gdashmem_add_program(cuda_memory cuda cuda_memory.cu)
  target_link_libraries(cuda_memory-cuda PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(cuda_memory-cuda PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

foreach(configuration ipc-32 ipc-64 mlx5-32 bnxt-32 bnxt-64 ionic-32 mixed-mlx5 ro-libfabric ro-openmpi)
  foreach(program guards own_memory)
    add_test(NAME regions.${program}.${configuration} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../run.sh
      ${PROJECT_BINARY_DIR} regions/${program}-cpu ${configuration} 3)
  endforeach()
endforeach()

foreach(configuration IN LISTS configurations)
  add_test(NAME regions.${configuration} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../run.sh
    ${PROJECT_BINARY_DIR} regions/regions-cpu ${configuration} 3)
endforeach()
