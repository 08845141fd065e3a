include(${CMAKE_CURRENT_LIST_DIR}/../gdashmem/gdashmem-config.cmake)

if(NOT TARGET roc::rocshmem)
  add_library(roc::rocshmem INTERFACE IMPORTED)
  target_link_libraries(roc::rocshmem INTERFACE gdashmem::gdashmem)
endif()
