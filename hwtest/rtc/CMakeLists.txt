# The device headers under the compilers that programs call at run time.
set(run ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR})

if(cuda IN_LIST GDASHMEM_DEVICES)
  find_library(GDASHMEM_NVRTC nvrtc HINTS ${GDASHMEM_CUDA_ROOT} PATH_SUFFIXES lib64 lib)
  if(GDASHMEM_NVRTC)
    add_executable(rtc-compile-cuda compile.c)
    target_include_directories(rtc-compile-cuda SYSTEM PRIVATE ${GDASHMEM_CUDA_INCLUDE})
    target_link_libraries(rtc-compile-cuda PRIVATE ${GDASHMEM_NVRTC})
    add_executable(rtc-loader loader.c)
    target_link_libraries(rtc-loader PRIVATE gdashmem ${CMAKE_DL_LIBS})
    add_test(NAME rtc.cuda COMMAND ${run} cuda ${GDASHMEM_CUDA_INCLUDE})
  else()
    gdashmem_note_left_out("the tests under NVRTC" "there is no libnvrtc. Set GDASHMEM_NVRTC")
  endif()
endif()

if(hip IN_LIST GDASHMEM_DEVICES)
  # Early releases have hipRTC inside the runtime.
  find_library(GDASHMEM_HIPRTC NAMES hiprtc amdhip64 HINTS ${GDASHMEM_HIP_ROOT} PATH_SUFFIXES lib)
  add_executable(rtc-compile-hip compile.c)
  target_link_libraries(rtc-compile-hip PRIVATE ${GDASHMEM_HIPRTC} gdashmem_hip)
  add_test(NAME rtc.hip COMMAND ${run} hip)
endif()
