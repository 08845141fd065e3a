gdashmem_add_provider(ipc KIND LOCAL SOURCES host.c)
