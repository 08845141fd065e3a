# The ways in which a user's build takes gdashmem.
foreach(script abi tree deb exports subproject toolkits)
  gdashmem_add_test(packaging.${script} ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(packaging.tree packaging.deb PROPERTIES RESOURCE_LOCK install_manifest)

foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(downstream ${device} downstream.cpp FLAGS -I${PROJECT_SOURCE_DIR}/include/rocshmem)
endforeach()
