include(../common/sources.cmake)
gdashmem_add_provider(mlx5 KIND NIC
  SOURCES host.c commands.c uars.c ${GDASHMEM_NIC_SOURCES}
  PACKAGES libmlx5>=1.19 ${GDASHMEM_NIC_PACKAGES})
