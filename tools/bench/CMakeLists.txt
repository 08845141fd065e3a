# Nothing here is installed.
if(GDASHMEM_TESTS)
  gdashmem_add_folders()
endif()
