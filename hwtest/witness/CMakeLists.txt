# rdma-core's own drivers on the simulator, as witnesses for the providers and for the simulator.
if(NOT TARGET sim)
  return()
endif()

add_executable(witness-traffic traffic.c link.c)
add_executable(witness-flood flood.c link.c)
add_executable(witness-bytes bytes.c link.c)
target_include_directories(witness-bytes PRIVATE ${PROJECT_SOURCE_DIR}/sim)
target_link_libraries(witness-traffic PRIVATE PkgConfig::verbs)
target_link_libraries(witness-flood PRIVATE PkgConfig::verbs)
target_link_libraries(witness-bytes PRIVATE PkgConfig::verbs gdashmem ${CMAKE_DL_LIBS})

foreach(nic mlx5 bnxt)
  foreach(program traffic bytes)
    gdashmem_add_test(witness.${nic}.${program}
      ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} ${nic} ${program})
  endforeach()
endforeach()
gdashmem_add_test(witness.bnxt.flood
  ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} bnxt flood)

# For nics/bnxt.sh.
add_executable(bnxt_gpu bnxt_gpu.c link.c)
target_include_directories(bnxt_gpu PRIVATE ${PROJECT_SOURCE_DIR}/providers)
target_link_libraries(bnxt_gpu PRIVATE PkgConfig::verbs gdashmem ${CMAKE_DL_LIBS})
gdashmem_add_program(spoil_bnxt cpu spoil_bnxt.c)
