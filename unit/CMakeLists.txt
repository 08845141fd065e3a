add_test(NAME unit.layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh)

# Every .c here is a cmocka program: one process, no hardware.
gdashmem_find_packages(cmocka cmocka)
if(NOT cmocka_FOUND)
  gdashmem_note_left_out("the unit tests" "pkg-config must find cmocka")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(unit-${name} ${source})
  target_link_libraries(unit-${name} PRIVATE gdashmem_core PkgConfig::cmocka)
  add_test(NAME unit.${name} COMMAND unit-${name})
endforeach()
