include(../common/sources.cmake)
gdashmem_add_provider(bnxt KIND NIC
  SOURCES host.c library.c queue.c ${GDASHMEM_NIC_SOURCES}
  PACKAGES ${GDASHMEM_NIC_PACKAGES})
