# Every folder with a CMakeLists.txt is a provider.
gdashmem_add_folders()
