# Programs for the scripts here.
gdashmem_add_program(fetcher cpu fetcher.c)
gdashmem_add_program(overwrite cpu overwrite.c)
gdashmem_add_program(doorbells cpu doorbells.c)
gdashmem_add_program(several cpu several.c)
