# The Python package. In a wheel its folder is the installation's prefix. In a build tree it is
# python/gdashmem, made of links, so PYTHONPATH=build/python finds it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/gdashmem)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gdashmem gdashmem/*)
list(REMOVE_ITEM files __pycache__)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gdashmem/${file} ${package}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ${GDASHMEM_BIN_DIR} ${package}/bin SYMBOLIC)
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${package}/lib SYMBOLIC)

# nanobind's own sources are compiled in this folder, and not with our warnings.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(python-native NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(python-native PRIVATE ${GDASHMEM_WARNINGS})
target_link_libraries(python-native PRIVATE gdashmem_ep)
# Loading the system's libstdc++ would break a PyTorch that is imported later and needs a newer one.
target_link_options(python-native PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
set_target_properties(python-native PROPERTIES OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
if(SKBUILD)
  install(TARGETS python-native DESTINATION .)
endif()

# All that the package loads or starts.
get_property(plugins GLOBAL PROPERTY GDASHMEM_PLUGINS)
add_custom_target(python-package)
add_dependencies(python-package python-native gdashmem-run gdashmem-info ${plugins})

add_subdirectory(bitcode)

if(GDASHMEM_TESTS)
  set(tests ${CMAKE_CURRENT_SOURCE_DIR}/tests)
  add_dependencies(python-package sim)
  add_test(NAME python.alone COMMAND ${tests}/run.sh ${PROJECT_BINARY_DIR} cpu 0)
  add_test(NAME python.installed COMMAND ${tests}/install.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(python.installed PROPERTIES PROCESSORS 2 TIMEOUT 600)
endif()
