# Flags and places that every target shares. The build tree has the layout of an installed one.

foreach(place CMAKE_INSTALL_BINDIR CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
  if(IS_ABSOLUTE "${${place}}")
    message(FATAL_ERROR "${place} is ${${place}}, but the installed parts find each other by "
      "relative paths. Give it relative to CMAKE_INSTALL_PREFIX")
  endif()
endforeach()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})

set(GDASHMEM_BIN_DIR ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(GDASHMEM_PLUGIN_DIR ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gdashmem)
set(GDASHMEM_GENERATED_DIR ${PROJECT_BINARY_DIR}/include)
file(RELATIVE_PATH GDASHMEM_BIN_TO_LIB ${GDASHMEM_BIN_DIR} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

set(GDASHMEM_WARNINGS -Wall -Wextra -Wshadow -Wformat=2 -Wundef)
if(GDASHMEM_WERROR)
  list(APPEND GDASHMEM_WARNINGS -Werror)
endif()
# Messages are cut to fit on purpose.
add_compile_options(${GDASHMEM_WARNINGS} $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>)
add_compile_definitions(_GNU_SOURCE)

find_package(Threads REQUIRED)
find_package(PkgConfig)

function(gdashmem_note_left_out what why)
  set_property(GLOBAL APPEND PROPERTY GDASHMEM_LEFT_OUT "${what}: ${why}")
endfunction()

function(gdashmem_print_summary)
  get_property(left_out GLOBAL PROPERTY GDASHMEM_LEFT_OUT)
  foreach(line IN LISTS left_out)
    message(STATUS "gdashmem leaves out ${line}")
  endforeach()
  if(left_out AND GDASHMEM_REQUIRE_ALL)
    message(FATAL_ERROR "GDASHMEM_REQUIRE_ALL is set, but this would be left out: ${left_out}")
  endif()
endfunction()

# Sets ${name}_FOUND, and defines PkgConfig::${name}, if pkg-config knows all the packages.
function(gdashmem_find_packages name)
  set(${name}_FOUND FALSE PARENT_SCOPE)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${ARGN})
    set(${name}_FOUND ${${name}_FOUND} PARENT_SCOPE)
  endif()
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
macro(gdashmem_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endmacro()

# Puts a plug-in or a helper program into lib/gdashmem.
function(gdashmem_make_private target)
  set_target_properties(${target} PROPERTIES PREFIX "" INSTALL_RPATH "$ORIGIN/.."
    LIBRARY_OUTPUT_DIRECTORY ${GDASHMEM_PLUGIN_DIR} RUNTIME_OUTPUT_DIRECTORY ${GDASHMEM_PLUGIN_DIR})
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/gdashmem)
endfunction()

function(gdashmem_add_plugin target)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE gdashmem Threads::Threads)
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
  gdashmem_make_private(${target})
  set_property(GLOBAL APPEND PROPERTY GDASHMEM_PLUGINS ${target})
endfunction()

# Puts a program into bin. Further arguments are for install(TARGETS).
function(gdashmem_make_public target)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${GDASHMEM_BIN_DIR}
    INSTALL_RPATH "$ORIGIN/${GDASHMEM_BIN_TO_LIB}")
  install(TARGETS ${target} ${ARGN})
endfunction()

# gdashmem_add_test(NAME COMMAND...): a test that may call `skip`, from hwtest/lib.sh.
function(gdashmem_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
