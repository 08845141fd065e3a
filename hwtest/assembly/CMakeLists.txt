# What the GPU compilers make of the inline code.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(debug_build ${here}/debug_build.sh ${here}/../faults/victim.c)
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)

# A compiler writes the assembly of one architecture at a time.
function(add_amd_tests name)
  add_test(NAME ${name}.doorbell COMMAND ${here}/doorbell_release.sh ${ARGN} -O3)
  add_test(NAME ${name}.atomics COMMAND ${here}/pcie_atomics.sh ${ARGN} -O3)
  add_test(NAME ${name}.debug COMMAND ${debug_build} ${ARGN} -O0 --cuda-device-only -S)
  foreach(example IN LISTS examples)
    cmake_path(GET example STEM stem)
    add_test(NAME ${name}.${stem} COMMAND ${here}/write_backs.sh ${example} ${ARGN} -O3)
  endforeach()
  # It leaves its transfers to the library's stream kernels.
  set_tests_properties(${name}.kv_cache PROPERTIES ENVIRONMENT MAY_HAVE_NONE=1)
endfunction()

foreach(toolchain IN LISTS GDASHMEM_TOOLCHAINS)
  set(compile ${GDASHMEM_COMPILE_${toolchain}})
  string(REGEX MATCHALL "gfx9(0a|4.|5.)" architectures "${compile}")
  list(FILTER compile EXCLUDE REGEX "^--offload-arch=")
  list(REMOVE_DUPLICATES architectures)
  foreach(architecture IN LISTS architectures)
    add_amd_tests(assembly.${toolchain}.${architecture} ${compile} --offload-arch=${architecture})
  endforeach()
endforeach()

# Not with GDASHMEM_CUDA_FLAGS, which may trade the code's quality for compile time.
if(GDASHMEM_CUDA_FOUND)
  # 64 is what a group of 1,024 threads may have.
  gdashmem_add_test(assembly.cuda ${here}/registers.sh "put_.*(_shmem|_regions)=64 put_=56"
    ${PROJECT_SOURCE_DIR}/tools/perf/post.c ${GDASHMEM_PLAIN_NVCC})
  # With more than 128, a group of 512 threads cannot launch.
  gdashmem_add_test(assembly.cuda.collectives ${here}/registers.sh collective_=128
    ${here}/collective_probe.c ${GDASHMEM_PLAIN_NVCC})
  gdashmem_add_test(assembly.cuda.transfers ${here}/registers.sh transfer_=128
    ${here}/transfer_probe.c ${GDASHMEM_PLAIN_NVCC})
  add_test(NAME assembly.cuda.debug
    COMMAND ${debug_build} ${GDASHMEM_PLAIN_NVCC} -G -arch=sm_90 -cubin)
endif()

# CUDA under nvcc, and under a clang from each side of the one-way fences.
if(GDASHMEM_CUDA_FOUND)
  add_test(NAME assembly.cuda.fences COMMAND ${here}/fences.sh ${GDASHMEM_PLAIN_NVCC} -arch=sm_90 -ptx)
  foreach(version 19 22)
    find_program(GDASHMEM_CLANG_${version} clang++-${version})
    if(GDASHMEM_CLANG_${version})
      add_test(NAME assembly.cuda.fences.clang-${version} COMMAND ${here}/fences.sh
        ${GDASHMEM_CLANG_${version}} -x cuda --cuda-path=${GDASHMEM_CUDA_ROOT} --offload-arch=sm_90
        --cuda-device-only -S -Wno-unknown-cuda-version ${GDASHMEM_GPU_FLAGS} ${GDASHMEM_WARNINGS})
    else()
      gdashmem_note_left_out("a test of CUDA under clang" "it needs clang++-${version}")
    endif()
  endforeach()
endif()
