# The hip plug-in and the examples, compiled against HIP 7 if the installed HIP is older.
set(hip7 ${PROJECT_BINARY_DIR}/hip7/include)
if(hip-gfx942 IN_LIST GDASHMEM_TOOLCHAINS AND EXISTS ${hip7})
  set(check ${CMAKE_CURRENT_SOURCE_DIR}/hip7.sh ${hip7})
  file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
  get_target_property(plugin device-hip SOURCES)
  list(FILTER plugin INCLUDE REGEX "\\.c$")
  list(TRANSFORM plugin REPLACE ".*/" ${PROJECT_SOURCE_DIR}/core/devices/gpu/)
  add_test(NAME amd.hip7.plugin COMMAND ${check} ${plugin} -- ${CMAKE_C_COMPILER} -std=gnu11 -O2
    ${GDASHMEM_WARNINGS} -Wno-format-truncation -D_GNU_SOURCE -D__HIP_PLATFORM_AMD__ -DGDA_PLUGIN_HIP
    -I${PROJECT_SOURCE_DIR}/include -I${GDASHMEM_GENERATED_DIR})
  add_test(NAME amd.hip7.kernels COMMAND ${check} ${PROJECT_SOURCE_DIR}/core/devices/gpu/kernels.c
    -- ${GDASHMEM_COMPILE_hip-gfx942})
  # The assembly tests generate the examples' code, which uses nothing from HIP's headers.
  add_test(NAME amd.hip7.examples
    COMMAND ${check} ${examples} -- ${GDASHMEM_COMPILE_hip-gfx942} -fsyntax-only)
elseif(hip-gfx942 IN_LIST GDASHMEM_TOOLCHAINS)
  gdashmem_note_left_out("the tests against HIP 7" "run scripts/hip7-headers.sh, and configure again")
endif()

# The hip plug-in's host code, on stand-ins for AMD's libraries.
find_path(GDASHMEM_HSAKMT_INCLUDE hsakmt.h HINTS ${GDASHMEM_HIP_INCLUDE} PATH_SUFFIXES hsakmt)
if(NOT TARGET device-hip OR NOT TARGET provider-mlx5 OR NOT GDASHMEM_HSAKMT_INCLUDE)
  gdashmem_note_left_out("the tests on AMD stand-ins" "they need the hip device, mlx5 and hsakmt.h")
  return()
endif()

add_library(amd-stand-ins OBJECT stand_in_hip.c stand_in_streams.c stand_in_hsa.c stand_in_dma.c)
target_include_directories(amd-stand-ins SYSTEM PRIVATE ${GDASHMEM_HIP_INCLUDE}
  ${GDASHMEM_HSAKMT_INCLUDE})
target_compile_definitions(amd-stand-ins PRIVATE __HIP_PLATFORM_AMD__)
foreach(program mover adder)
  add_executable(amd-${program} ${program}.c)
  target_link_libraries(amd-${program} PRIVATE amd-stand-ins gdashmem)
  set_target_properties(amd-${program} PROPERTIES ENABLE_EXPORTS ON)
endforeach()
foreach(name routes nearest host_rings peer_atomics)
  add_test(NAME amd.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${PROJECT_BINARY_DIR})
endforeach()
