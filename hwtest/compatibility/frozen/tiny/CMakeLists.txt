gdashmem_add_provider(tiny KIND FALLBACK SOURCES host.c)
