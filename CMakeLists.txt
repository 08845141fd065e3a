cmake_minimum_required(VERSION 3.22)
project(gdashmem VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "GPU kernels that talk to other GPUs by driving the NIC")

option(GDASHMEM_WERROR "Treat warnings as errors" OFF)
option(GDASHMEM_REQUIRE_ALL "Fail instead of leaving anything out" OFF)
option(GDASHMEM_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(GDASHMEM_CUDA "Build for NVIDIA GPUs if nvcc is found" ON)
option(GDASHMEM_HIP "Build for AMD GPUs if hipcc is found" ON)
set(GDASHMEM_CUDA_ARCHITECTURES 90 CACHE STRING "Compute capabilities to compile kernels for")
set(GDASHMEM_HIP_ARCHITECTURES "" CACHE STRING
  "AMD targets to compile kernels for; empty for gfx90a, and gfx942 where hipcc knows it")
set(GDASHMEM_EXTRA_PROVIDERS "" CACHE STRING "Folders of providers that are kept outside this tree")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/conventions.cmake)
include(cmake/gpu.cmake)
include(cmake/providers.cmake)

add_subdirectory(core)
add_subdirectory(providers)
add_subdirectory(sim)
add_subdirectory(tools)
gdashmem_generate_headers()

if(GDASHMEM_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(unit)
  add_subdirectory(hwtest)
endif()

include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/deb.cmake)
else()
  include(cmake/subproject.cmake)
endif()
gdashmem_print_summary()
