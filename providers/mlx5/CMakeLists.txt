gdashmem_add_provider(mlx5 KIND NIC
  SOURCES host.c commands.c doorbells.c ../common/nic.c
  PACKAGES libibverbs>=1.11 libmlx5)
