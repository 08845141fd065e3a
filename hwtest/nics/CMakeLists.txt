# Programs for the scripts here.
gdashmem_add_program(fetcher cpu fetcher.c)
gdashmem_add_program(overwrite cpu overwrite.c)

if(TARGET amd-mover)
  add_test(NAME nics.host_rings COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../amd/host_rings.sh ${PROJECT_BINARY_DIR})
endif()
