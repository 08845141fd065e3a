# The program has no kernels of its own. A GPU compiler builds it for the graphs.
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(on_stream ${device} on_stream.c)
endforeach()

# add_stream_test(NAME CONFIGURATION.PES [CASE...])
function(add_stream_test name job)
  string(REPLACE "." ";" arguments ${job})
  add_test(NAME ${name}.${job} COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh ${PROJECT_BINARY_DIR}
    streams/on_stream-cpu ${arguments} ${ARGN})
endfunction()

foreach(job ipc-32.1 ipc-32.2 ipc-64.5 mixed-mlx5.4)
  add_stream_test(streams ${job})
endforeach()
foreach(job mixed-mlx5.3 mixed-bnxt.6 mlx5-64.3 bnxt-32.2 ro-openmpi.2 ro-libfabric.3)
  add_stream_test(streams ${job} sizes network_bytes)
endforeach()

# One work-group at a time is resident on each PE.
foreach(job ipc-32.3 mixed-mlx5.4)
  add_stream_test(streams.one_resident ${job} unequal_limits)
  set_tests_properties(streams.one_resident.${job} PROPERTIES
    ENVIRONMENT "ROCSHMEM_CPU_THREADS=1;ROCSHMEM_CPU_RESIDENT_THREADS=1")
endforeach()

# Every algorithm that uses the inboxes takes several rounds.
add_stream_test(streams.small_buffer ipc-32.3 places)
set_tests_properties(streams.small_buffer.ipc-32.3 PROPERTIES
  ENVIRONMENT ROCSHMEM_STREAM_BUFFER_SIZE=32K)
