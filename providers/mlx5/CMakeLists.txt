include(../common/sources.cmake)
gdashmem_add_provider(mlx5 KIND NIC ID 2
  OPERATIONS wqe_slots fill_wqe ring_sq_db poll_cq
  SOURCES host.c capabilities.c commands.c uars.c ${GDASHMEM_NIC_SOURCES}
  PACKAGES libmlx5>=1.19 ${GDASHMEM_NIC_PACKAGES})
