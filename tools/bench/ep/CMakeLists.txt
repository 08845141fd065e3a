add_executable(ep-bench bench.c)
target_link_libraries(ep-bench PRIVATE gdashmem_ep m)
add_test(NAME ep.traffic COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/traffic.sh ${PROJECT_BINARY_DIR}
  hidden=128 tokens=8 prefill=16)
