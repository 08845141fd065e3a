gdashmem_add_test(compatibility.examples ${CMAKE_CURRENT_SOURCE_DIR}/examples.sh ${PROJECT_BINARY_DIR})
if(hip IN_LIST GDASHMEM_DEVICES)
  file(GLOB examples frozen/examples/*.c)
  add_test(NAME compatibility.hip-syntax
    COMMAND ${GDASHMEM_COMPILE_hip} --cuda-device-only -fsyntax-only -c ${examples})
endif()

gdashmem_add_program(accepted cpu accepted.c)
gdashmem_add_program(complex cpu complex.cpp)
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(addresses ${device} addresses.cpp FLAGS -DGDA_ONLY_PROVIDER=ipc)
endforeach()
gdashmem_add_test(compatibility.programs ${CMAKE_CURRENT_SOURCE_DIR}/programs.sh ${PROJECT_BINARY_DIR})

add_library(plain_provider OBJECT plain_provider.c)
target_link_libraries(plain_provider PRIVATE gdashmem)

if(TARGET provider-mlx5)
  add_library(nic_provider OBJECT nic_provider.c)
  target_compile_options(nic_provider PRIVATE -Werror=incompatible-pointer-types)
  add_executable(nic_names nic_names.c ${PROJECT_SOURCE_DIR}/providers/common/hca_list.c
    ${PROJECT_SOURCE_DIR}/providers/common/messages.c)
  foreach(target nic_provider nic_names)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/providers)
    target_link_libraries(${target} PRIVATE gdashmem)
  endforeach()
  add_test(NAME compatibility.nic-names COMMAND nic_names)
endif()
