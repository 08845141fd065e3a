# LLVM bitcode for Triton, in lib/. Only clang can write it, and Triton's LLVM reads none that is
# newer than itself, so the oldest clang that works is preferred.

find_program(GDASHMEM_BITCODE_CLANG NAMES clang++-19 clang++-20 clang++-21 amdclang++ clang++
  PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
set(version 0)
if(GDASHMEM_BITCODE_CLANG)
  execute_process(COMMAND ${GDASHMEM_BITCODE_CLANG} -dumpversion OUTPUT_VARIABLE version)
endif()
if(version VERSION_LESS 19)
  gdashmem_note_left_out("the bitcode for Triton"
    "it needs clang 19 or later. Add it to PATH, or set GDASHMEM_BITCODE_CLANG")
  return()
endif()

# add_bitcode(NAME ARCHITECTURE FLAG...): compiles NAME.c into libNAME_device_ARCHITECTURE.bc.
function(add_bitcode name architecture)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c)
  set(file lib${name}_device_${architecture}.bc)
  set(output ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${file})
  add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${file}.d
    COMMAND ${GDASHMEM_BITCODE_CLANG} ${ARGN} --offload-arch=${architecture} --cuda-device-only
      -emit-llvm ${GDASHMEM_GPU_FLAGS} ${GDASHMEM_WARNINGS}
      -MD -MF ${file}.d -c ${source} -o ${output}
    COMMENT "Building ${file}" VERBATIM)
  add_custom_target(bitcode-${name}-${architecture} ALL DEPENDS ${output})
  add_dependencies(python-package bitcode-${name}-${architecture})
  install(FILES ${output} TYPE LIB)
endfunction()

if(GDASHMEM_CUDA_FOUND)
  # Clang 19 includes this header, which CUDA 13 dropped.
  file(TOUCH ${CMAKE_CURRENT_BINARY_DIR}/texture_fetch_functions.h)
  foreach(architecture IN LISTS GDASHMEM_CUDA_ARCHITECTURES)
    # Triton links only modules that flush denormals. It writes the PTX, of version 8.6 or later.
    add_bitcode(gdashmem sm_${architecture} -x cuda --cuda-path=${GDASHMEM_CUDA_ROOT}
      -Wno-unknown-cuda-version -idirafter ${CMAKE_CURRENT_BINARY_DIR}
      -fgpu-flush-denormals-to-zero -DGDA_CUDA_HAS_PTX_86=1)
  endforeach()
endif()

if(GDASHMEM_HIP_FOUND)
  set(architectures ${GDASHMEM_HIP_ARCHITECTURES} gfx942)
  list(TRANSFORM architectures REPLACE ":.*" "")
  list(REMOVE_DUPLICATES architectures)
  foreach(architecture IN LISTS architectures)
    foreach(name gdashmem rocshmem)
      # Without -fgpu-rdc the calls would be internal, and dropped. Without `norecurse` every
      # kernel would ask for a dynamic stack.
      add_bitcode(${name} ${architecture} -x hip --rocm-path=${GDASHMEM_HIP_INCLUDE}/.. -fgpu-rdc
        -nogpulib -DGDA_NO_DEVICE_LIBRARIES -mllvm -force-attribute=norecurse)
    endforeach()
  endforeach()
endif()
