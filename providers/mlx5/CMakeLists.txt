include(../common/sources.cmake)
gdashmem_add_provider(mlx5 KIND NIC
  SOURCES host.c capabilities.c commands.c rings.c uars.c ${GDASHMEM_NIC_SOURCES}
  PACKAGES libmlx5>=1.19 ${GDASHMEM_NIC_PACKAGES})
