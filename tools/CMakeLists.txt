add_executable(gdashmem-run run.c job.c paths.c trace.c)
target_link_libraries(gdashmem-run PRIVATE gdashmem_core)

add_executable(gdashmem-info info.c)
target_link_libraries(gdashmem-info PRIVATE gdashmem)

add_executable(gdashmem-perf perf/front.c paths.c)
target_link_libraries(gdashmem-perf PRIVATE gdashmem)

foreach(tool gdashmem-run gdashmem-info gdashmem-perf)
  target_compile_definitions(${tool} PRIVATE BIN_TO_PLUGINS="${GDASHMEM_BIN_TO_LIB}/gdashmem")
endforeach()
set_target_properties(gdashmem-run PROPERTIES EXPORT_NAME run)
gdashmem_make_public(gdashmem-run EXPORT gdashmem)
gdashmem_make_public(gdashmem-info)
gdashmem_make_public(gdashmem-perf)

# gdashmem-perf itself links no GPU runtime: it runs one of these.
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(perf ${device} perf/main.c perf/post.c perf/sweeps.c)
  gdashmem_make_private(perf-${device})
endforeach()

gdashmem_add_folders()
