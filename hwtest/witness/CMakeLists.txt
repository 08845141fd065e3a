# rdma-core's own drivers on the simulator, as witnesses for the providers and for the simulator.
if(NOT TARGET sim)
  return()
endif()

add_executable(witness-traffic traffic.c link.c)
add_executable(witness-bytes bytes.c link.c)
target_include_directories(witness-bytes PRIVATE ${PROJECT_SOURCE_DIR}/sim)
target_link_libraries(witness-traffic PRIVATE PkgConfig::verbs)
target_link_libraries(witness-bytes PRIVATE PkgConfig::verbs gdashmem ${CMAKE_DL_LIBS})

foreach(nic mlx5 bnxt)
  foreach(program traffic bytes)
    gdashmem_add_test(witness.${nic}.${program}
      ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} ${nic} ${program})
  endforeach()
endforeach()

gdashmem_add_program(spoil_bnxt cpu spoil_bnxt.c)
