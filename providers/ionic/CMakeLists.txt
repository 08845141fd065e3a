include(../common/sources.cmake)
gdashmem_add_provider(ionic KIND NIC ID 4
  OPERATIONS wqe_slots fill_wqe ring_sq_db poll_cq ring_cq_db
  SOURCES host.c library.c queue.c ${GDASHMEM_NIC_SOURCES}
  PACKAGES ${GDASHMEM_NIC_PACKAGES})
