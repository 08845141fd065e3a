# Compiles C sources as HIP or CUDA. CMake's own support for these languages cannot use Debian's HIP,
# nor two HIP compilers in one build.
#
# Each toolchain T in GDASHMEM_TOOLCHAINS has a command GDASHMEM_COMPILE_T and a target gdashmem_T
# for its runtime. GDASHMEM_DEVICES holds those that are devices: all but hip-gfx942.

set(GDASHMEM_DEVICES cpu)
set(GDASHMEM_TOOLCHAINS cpu)
set(GDASHMEM_GPU_FLAGS -std=c++17 -O3 -I${PROJECT_SOURCE_DIR}/include -I${GDASHMEM_GENERATED_DIR})

if(GDASHMEM_CUDA_FOUND)
  list(APPEND GDASHMEM_DEVICES cuda)
  set(GDASHMEM_PLAIN_NVCC ${GDASHMEM_NVCC} -x cu ${GDASHMEM_GPU_FLAGS})
  set(GDASHMEM_COMPILE_cuda ${GDASHMEM_PLAIN_NVCC} -Xcompiler=-fPIC,-Wall,-Wextra
    ${GDASHMEM_CUDA_FLAGS})
  foreach(architecture IN LISTS GDASHMEM_CUDA_ARCHITECTURES)
    list(APPEND GDASHMEM_COMPILE_cuda
      -gencode=arch=compute_${architecture},code=sm_${architecture}
      -gencode=arch=compute_${architecture},code=compute_${architecture})
  endforeach()
  if(GDASHMEM_WERROR)
    list(APPEND GDASHMEM_COMPILE_cuda -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  add_library(gdashmem_cuda INTERFACE)
  target_include_directories(gdashmem_cuda SYSTEM INTERFACE ${GDASHMEM_CUDA_INCLUDE})
  target_link_libraries(gdashmem_cuda INTERFACE ${GDASHMEM_CUDART} stdc++ rt Threads::Threads
    ${CMAKE_DL_LIBS})
endif()

if(GDASHMEM_HIP_FOUND)
  list(APPEND GDASHMEM_DEVICES hip)
  file(STRINGS ${GDASHMEM_HIP_INCLUDE}/hip/hip_version.h hip_major REGEX "HIP_VERSION_MAJOR [0-9]")
  string(REGEX MATCH "[0-9]+" hip_major "${hip_major}")
  set(hip_targets ${GDASHMEM_HIP_ARCHITECTURES})
  if(NOT hip_targets AND hip_major LESS 6)
    set(hip_targets gfx90a)
  elseif(NOT hip_targets)
    set(hip_targets gfx90a gfx942)
  endif()
  list(TRANSFORM hip_targets PREPEND --offload-arch=)
  set(hip_flags -x hip ${GDASHMEM_GPU_FLAGS} -fPIC ${GDASHMEM_WARNINGS}
    -Wno-unused-command-line-argument)
  set(GDASHMEM_COMPILE_hip ${GDASHMEM_HIPCC} ${hip_targets} ${hip_flags} ${GDASHMEM_HIP_FLAGS})
  add_library(gdashmem_hip INTERFACE)
  target_include_directories(gdashmem_hip SYSTEM INTERFACE ${GDASHMEM_HIP_INCLUDE})
  target_compile_definitions(gdashmem_hip INTERFACE __HIP_PLATFORM_AMD__)
  target_link_libraries(gdashmem_hip INTERFACE ${GDASHMEM_AMDHIP} stdc++)

  # An old hipcc does not know gfx942. A plain clang does, but has no device libraries for it.
  find_program(GDASHMEM_HIP_CLANG clang++-19)
  if(hip_major LESS 6 AND GDASHMEM_HIP_CLANG AND GDASHMEM_TESTS)
    list(APPEND GDASHMEM_TOOLCHAINS hip-gfx942)
    set(GDASHMEM_COMPILE_hip-gfx942 ${GDASHMEM_HIP_CLANG} --offload-arch=gfx942 -nogpulib
      --rocm-path=${GDASHMEM_HIP_INCLUDE}/.. -DGDA_NO_DEVICE_LIBRARIES ${hip_flags})
    add_library(gdashmem_hip-gfx942 ALIAS gdashmem_hip)
  elseif(hip_major LESS 6 AND GDASHMEM_TESTS)
    gdashmem_note_left_out("the tests for gfx942" "they need ROCm 6, or clang-19")
  endif()
endif()
list(APPEND GDASHMEM_TOOLCHAINS ${GDASHMEM_DEVICES})
list(REMOVE_DUPLICATES GDASHMEM_TOOLCHAINS)

# Adds sources with kernels to a target, compiled by a toolchain, with any FLAGS.
function(gdashmem_add_kernels target toolchain)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" FLAGS)
  if(toolchain STREQUAL cpu)
    target_sources(${target} PRIVATE ${arg_UNPARSED_ARGUMENTS})
    target_compile_options(${target} PRIVATE ${arg_FLAGS})
    return()
  endif()
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.${stem}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
      COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${GDASHMEM_COMPILE_${toolchain}} ${arg_FLAGS}
        -MD -MF ${object}.d -c ${source} -o ${object}
      COMMENT "Building ${toolchain} object ${target}.${stem}.o" VERBATIM)
    target_sources(${target} PRIVATE ${object})
  endforeach()
  target_link_libraries(${target} PRIVATE gdashmem_${toolchain})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
endfunction()

# A program with kernels, named NAME-TOOLCHAIN.
function(gdashmem_add_program name toolchain)
  add_executable(${name}-${toolchain})
  gdashmem_add_kernels(${name}-${toolchain} ${toolchain} ${ARGN})
  target_link_libraries(${name}-${toolchain} PRIVATE gdashmem)
endfunction()
