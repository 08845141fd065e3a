# One program, built as C and as C++, whose generic names differ. It has no kernels.
set(families main transfers atomics waits collectives active_sets teams memory threads)
foreach(family IN LISTS families)
  list(APPEND c_sources ${family}.c)
  file(CONFIGURE OUTPUT ${family}.cpp CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${family}.c\"\n")
  list(APPEND cxx_sources ${CMAKE_CURRENT_BINARY_DIR}/${family}.cpp)
endforeach()

foreach(language c cxx)
  add_executable(openshmem-${language} ${${language}_sources})
  target_compile_options(openshmem-${language} PRIVATE -O0 -g1)
  target_link_libraries(openshmem-${language} PRIVATE gdashmem Threads::Threads)
endforeach()

set(run ${CMAKE_CURRENT_SOURCE_DIR}/../run.sh ${PROJECT_BINARY_DIR})
# Every configuration with 3 PEs, and one for each provider with the other numbers.
foreach(configuration IN LISTS configurations)
  set(sizes 3)
  if(configuration MATCHES "-32$|^ro-libfabric$")
    set(sizes 1 2 3 8)
  endif()
  foreach(pes IN LISTS sizes)
    add_test(NAME openshmem.${configuration}.${pes}
      COMMAND ${run} conformance/openshmem-c ${configuration} ${pes})
  endforeach()
endforeach()
add_test(NAME openshmem.cxx COMMAND ${run} conformance/openshmem-cxx ipc-64 3)
add_test(NAME openshmem.programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs.sh ${PROJECT_BINARY_DIR})

# Not tests. Built here so that the linter and the compiler's warnings see them.
foreach(program program idioms)
  add_executable(openshmem-${program} ${program}.c)
  target_link_libraries(openshmem-${program} PRIVATE gdashmem)
endforeach()
