gdashmem_add_test(compatibility.examples ${CMAKE_CURRENT_SOURCE_DIR}/examples.sh ${PROJECT_BINARY_DIR})
if(hip IN_LIST GDASHMEM_DEVICES)
  file(GLOB examples frozen/examples/*.c)
  add_test(NAME compatibility.hip-syntax
    COMMAND ${GDASHMEM_COMPILE_hip} --cuda-device-only -fsyntax-only -c ${examples})
endif()
