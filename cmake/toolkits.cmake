# Finds the GPU compilers and their runtimes. A compiler's path says nothing of where its toolkit
# lies, since it may be a wrapper or one of several, so the compiler itself is asked.

# Sets GDASHMEM_${DEVICE}_FOUND and GDASHMEM_${DEVICE}_ROOT, or notes why the device is left out.
#   COMPILER, HEADER, LIBRARY   each a cache variable, and the name to search for
#   PLACES                      folders to search after the default ones
#   SETTING, QUERY              an environment variable and arguments that make the compiler print
#                               its toolkit's folder
#   ANSWER                      a regular expression for the text before that folder
function(gdashmem_find_toolkit device)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SETTING;ANSWER" "COMPILER;HEADER;LIBRARY;PLACES;QUERY")
  list(POP_FRONT arg_COMPILER compiler)
  list(POP_FRONT arg_HEADER include)
  list(POP_FRONT arg_LIBRARY library)
  string(TOUPPER GDASHMEM_${device} option)
  set(${option}_FOUND FALSE PARENT_SCOPE)
  if(NOT ${option})
    gdashmem_note_left_out("the ${device} device" "${option} is off")
    return()
  endif()

  find_program(${compiler} ${arg_COMPILER} PATHS ${arg_PLACES} PATH_SUFFIXES bin)
  if(NOT ${compiler})
    gdashmem_note_left_out("the ${device} device"
      "there is no ${arg_COMPILER}. Add it to PATH, or set ${compiler}")
    return()
  endif()

  execute_process(COMMAND ${CMAKE_COMMAND} -E env ${arg_SETTING} ${${compiler}} ${arg_QUERY}
    OUTPUT_VARIABLE reply ERROR_VARIABLE reply)
  set(root)
  if("\n${reply}" MATCHES "\n${arg_ANSWER}([^\n]+)")
    get_filename_component(root "${CMAKE_MATCH_1}" ABSOLUTE)
    message(STATUS "gdashmem takes ${device} from ${root}")
  endif()
  find_path(${include} ${arg_HEADER} HINTS ${root} PATHS ${arg_PLACES} PATH_SUFFIXES include)
  find_library(${library} ${arg_LIBRARY} HINTS ${root} PATHS ${arg_PLACES} PATH_SUFFIXES lib64 lib)
  if(NOT ${include})
    gdashmem_note_left_out("the ${device} device"
      "${${compiler}} has no ${arg_HEADER}. Install its runtime's headers, or set ${include}")
  elseif(NOT ${library})
    gdashmem_note_left_out("the ${device} device"
      "${${compiler}} has no lib${arg_LIBRARY}. Install its runtime, or set ${library}")
  else()
    set(${option}_FOUND TRUE PARENT_SCOPE)
    set(${option}_ROOT ${root} PARENT_SCOPE)
  endif()
endfunction()

gdashmem_find_toolkit(cuda PLACES ENV CUDA_PATH /usr/local/cuda
  COMPILER GDASHMEM_NVCC nvcc QUERY --dryrun -E -x cu /dev/null ANSWER "#[$] TOP="
  HEADER GDASHMEM_CUDA_INCLUDE cuda_runtime_api.h
  LIBRARY GDASHMEM_CUDART cudart_static)

# Without a target, hipcc would look for a GPU.
gdashmem_find_toolkit(hip PLACES ENV ROCM_PATH /opt/rocm
  COMPILER GDASHMEM_HIPCC hipcc SETTING HIPCC_VERBOSE=2 QUERY --offload-arch=gfx90a --version
  ANSWER "HIP_PATH="
  HEADER GDASHMEM_HIP_INCLUDE hip/hip_version.h
  LIBRARY GDASHMEM_AMDHIP amdhip64)
