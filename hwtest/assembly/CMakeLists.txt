# What the GPU compilers make of the inline code.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(debug_build ${here}/debug_build.sh ${here}/../faults/victim.c)

foreach(toolchain IN LISTS GDASHMEM_TOOLCHAINS)
  if(toolchain MATCHES "^hip")
    set(compile ${GDASHMEM_COMPILE_${toolchain}})
    add_test(NAME assembly.${toolchain} COMMAND ${here}/doorbell_release.sh ${compile} -O3)
    add_test(NAME assembly.${toolchain}.debug
      COMMAND ${debug_build} ${compile} -O0 --cuda-device-only -S)
  endif()
endforeach()

# Not with GDASHMEM_CUDA_FLAGS, which may trade the code's quality for compile time.
if(GDASHMEM_CUDA_FOUND)
  gdashmem_add_test(assembly.cuda ${here}/registers.sh ${PROJECT_SOURCE_DIR}/tools/perf/post.c
    ${GDASHMEM_PLAIN_NVCC})
  add_test(NAME assembly.cuda.debug
    COMMAND ${debug_build} ${GDASHMEM_PLAIN_NVCC} -G -arch=sm_90 -cubin)
endif()
