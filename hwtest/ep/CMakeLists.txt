# These programs have no kernels, so ROCSHMEM_DEVICE chooses where they run.
foreach(program exchanges groups lost_rank too_late)
  add_executable(ep-${program} ${program}.c)
  target_link_libraries(ep-${program} PRIVATE gdashmem_ep m)
endforeach()

# add_exchanges(CONFIGURATION PES [CASE...])
function(add_exchanges configuration pes)
  add_test(NAME ep.${configuration}.${pes} COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh
    ${PROJECT_BINARY_DIR} ep/ep-exchanges ${configuration} ${pes} ${ARGN})
  set_tests_properties(ep.${configuration}.${pes} PROPERTIES ENVIRONMENT ROCSHMEM_DEVICE=cpu)
endfunction()

add_exchanges(ipc-32 1)
add_exchanges(ipc-64 3)
add_exchanges(mlx5-32 2)
add_exchanges(mixed-mlx5 4)
add_exchanges(mixed-bnxt 5 routings two_in_flight masked_rank)
add_exchanges(two-mixed 5 routings two_in_flight masked_rank)
add_exchanges(bnxt-32 2 routings two_in_flight)
add_exchanges(ionic-32 2 routings two_in_flight a_thousand_rounds)
add_exchanges(ro-libfabric 2 routings two_in_flight)
add_test(NAME ep.too_late COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh ${PROJECT_BINARY_DIR}
  ep/ep-too_late ipc-32 2)
set_tests_properties(ep.too_late PROPERTIES ENVIRONMENT ROCSHMEM_DEVICE=cpu)
foreach(script lost_rank rails traffic)
  add_test(NAME ep.${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR})
endforeach()

# The other toolchains build the kernels for the plug-ins.
if(hip-gfx942 IN_LIST GDASHMEM_TOOLCHAINS)
  add_library(ep-hip-gfx942 STATIC)
  gdashmem_add_kernels(ep-hip-gfx942 hip-gfx942 ${PROJECT_SOURCE_DIR}/ep/kernels/kernels.c)
endif()
