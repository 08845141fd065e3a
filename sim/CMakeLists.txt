# The simulator shares no code with the library: it sees only the kernel's RDMA headers.
gdashmem_find_packages(verbs libibverbs)
if(NOT verbs_FOUND)
  gdashmem_note_left_out("the NIC simulator" "pkg-config must find libibverbs")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
# A project that includes this one may have a `sim` of its own.
set(sim gdashmem_sim)
if(PROJECT_IS_TOP_LEVEL OR GDASHMEM_TESTS)
  set(sim sim)
endif()
add_library(${sim} MODULE ${sources})
set_target_properties(${sim} PROPERTIES OUTPUT_NAME sim)
target_include_directories(${sim} PRIVATE . ${verbs_INCLUDE_DIRS})
target_compile_options(${sim} PRIVATE -U_FORTIFY_SOURCE)
target_link_libraries(${sim} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
gdashmem_make_private(${sim})
