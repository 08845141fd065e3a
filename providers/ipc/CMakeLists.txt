gdashmem_add_provider(ipc KIND LOCAL ID 1
  OPERATIONS wqe_slots fill_wqe ring_sq_db poll_cq write read write_value read_value atomic
  SOURCES attach.c host.c regions.c)
