# A NIC provider includes this, and passes the two lists to gdashmem_add_provider.
file(GLOB GDASHMEM_NIC_SOURCES CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
set(GDASHMEM_NIC_PACKAGES libibverbs>=1.12 hwloc>=2.1)
