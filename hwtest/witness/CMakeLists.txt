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

foreach(nic mlx5 bnxt ionic)
  foreach(program traffic bytes)
    gdashmem_add_test(witness.${nic}.${program}
      ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} ${nic} ${program})
  endforeach()
endforeach()
gdashmem_add_test(witness.bnxt.flood
  ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} bnxt flood)
gdashmem_add_test(witness.ionic.provider ${CMAKE_CURRENT_SOURCE_DIR}/ionic.sh ${PROJECT_BINARY_DIR})

# For nics/bnxt.sh and nics/ionic.sh.
add_executable(nic_gpu nic_gpu.c link.c)
target_include_directories(nic_gpu PRIVATE ${PROJECT_SOURCE_DIR}/providers)
target_link_libraries(nic_gpu PRIVATE PkgConfig::verbs gdashmem ${CMAKE_DL_LIBS})
gdashmem_add_program(spoil cpu spoil.c)
