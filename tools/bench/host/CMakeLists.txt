# compare.sh builds its own. This one keeps the source under the warnings and the linter.
add_executable(hostbench hostbench.c)
target_link_libraries(hostbench PRIVATE gdashmem)
