# The program has no kernels of its own. A GPU compiler builds it for the graphs.
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(on_stream ${device} on_stream.c)
endforeach()

foreach(job ipc-32.1 ipc-32.2 ipc-64.5 mixed-mlx5.3 mixed-mlx5.4 mixed-bnxt.6 mlx5-64.3 bnxt-32.2 ionic-32.3
    ro-openmpi.2 ro-libfabric.3)
  string(REPLACE "." ";" arguments ${job})
  add_test(NAME streams.${job} COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh ${PROJECT_BINARY_DIR}
    streams/on_stream-cpu ${arguments})
endforeach()

# One work-group at a time is resident on each PE.
foreach(job ipc-32.3 mixed-mlx5.4)
  string(REPLACE "." ";" arguments ${job})
  add_test(NAME streams.one_resident.${job} COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh
    ${PROJECT_BINARY_DIR} streams/on_stream-cpu ${arguments} sizes unequal_limits)
  set_tests_properties(streams.one_resident.${job} PROPERTIES
    ENVIRONMENT "ROCSHMEM_CPU_THREADS=1;ROCSHMEM_CPU_RESIDENT_THREADS=1")
endforeach()
