# The programs that users install. bench/ holds measurements that are run from the source tree.

# gdashmem_add_tool(NAME LIBRARY SOURCE...): a program in bin, which finds its helpers by paths.c.
function(gdashmem_add_tool name library)
  add_executable(${name} ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/paths.c)
  target_link_libraries(${name} PRIVATE ${library})
  target_compile_definitions(${name} PRIVATE BIN_TO_PLUGINS="${GDASHMEM_BIN_TO_LIB}/gdashmem")
endfunction()

gdashmem_add_folders()
