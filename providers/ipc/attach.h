/* Cross-memory attach: set-up. device.h declares the copies and atomics, which take its keys. */
#ifndef PROVIDERS_IPC_ATTACH_H
#define PROVIDERS_IPC_ATTACH_H

#include <gdashmem/provider.h>

/* A process, and the file that holds the lock for atomics on its memory. */
struct gda_ipc_process {
    int32_t pid, fd;
    uint64_t inode;
};

/* Lets the other children of this process's parent attach to it. */
gda_status gda_ipc_allow_attach(struct gda_ipc_process *process);

/* Gives a key, which is not 0, after reading a byte at `address` as a test. */
gda_status gda_ipc_attach(const struct gda_provider_env *env, const struct gda_ipc_process *process,
                          uint64_t address, uint32_t *key);
void gda_ipc_detach(uint32_t key);

#endif
