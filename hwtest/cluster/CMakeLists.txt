foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(job ${device} job.c)
endforeach()

foreach(abi openmpi mpich)
  if(TARGET mpi-${abi})
    gdashmem_add_program(with-${abi} cpu with_mpi.c)
    target_link_libraries(with-${abi}-cpu PRIVATE PkgConfig::needs_of_mpi-${abi})
  endif()
endforeach()

foreach(script hosts scale)
  add_test(NAME cluster.${script}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR})
endforeach()
