foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(job ${device} job.c)
endforeach()

gdashmem_add_program(unique_id cpu unique_id.c)
gdashmem_add_program(endings cpu endings.c)

foreach(abi openmpi mpich)
  if(TARGET mpi-${abi})
    gdashmem_add_program(with-${abi} cpu with_mpi.c)
    target_link_libraries(with-${abi}-cpu PRIVATE PkgConfig::needs_of_mpi-${abi})
  endif()
endforeach()

foreach(script launcher unique_id launchers endings one_message hosts scale exposure counters)
  gdashmem_add_test(launch.${script} ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR})
endforeach()
# Its 64 spinning PEs would starve a test beside it past that test's deadlines.
set_tests_properties(launch.scale PROPERTIES RUN_SERIAL ON)

# It loads the plug-in, and so links the shared library, unlike the programs in unit/.
if(TARGET PkgConfig::cmocka)
  add_executable(unit-proxy proxy.c)
  target_link_libraries(unit-proxy PRIVATE gdashmem PkgConfig::cmocka)
  add_test(NAME unit.proxy COMMAND unit-proxy)
endif()
