gdashmem_add_tool(gdashmem-run gdashmem_core run.c job.c trace.c)
set_target_properties(gdashmem-run PROPERTIES EXPORT_NAME run)
gdashmem_make_public(gdashmem-run EXPORT gdashmem)
