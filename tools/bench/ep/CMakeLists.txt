add_executable(ep-bench bench.c)
target_link_libraries(ep-bench PRIVATE gdashmem_ep m)
