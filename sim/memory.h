/*
 * Memory that the NIC may access: pinned ranges, and the MRs that give them keys. Host memory is
 * accessed directly, and an NVIDIA GPU's through CUDA copies.
 */
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include "uverbs.h"

struct sim_pinned {
    uint64_t address, bytes;
    void *gpu;      /* the CUDA context; null for host memory */
    bool is_dmabuf; /* then `address` is in a mapping of the simulator's own */
};

/* An MR. Its one key serves as both lkey and rkey. */
struct sim_region {
    struct sim_object object;
    struct sim_pinned memory;
    struct sim_object *pd;
    uint64_t iova;
    uint32_t key, access;
    LIST_ENTRY(sim_region) link;
};

/* These return 0 or an errno. With a `dmabuf` other than -1, the command's start is an offset. */
int sim_pin(struct sim_pinned *memory, uint64_t address, uint64_t bytes);
int sim_pin_dmabuf(struct sim_pinned *memory, int fd, uint64_t offset, uint64_t bytes);
int sim_region_create(const struct sim_call *call, const struct ib_uverbs_reg_mr *command,
                      int dmabuf, const struct sim_region **created);
void sim_unpin(const struct sim_pinned *memory);

/* Null unless the key is valid in the domain, covers the bytes and allows `access`. */
const struct sim_region *sim_region_check(const struct sim_object *pd, uint32_t key, uint64_t iova,
                                          uint64_t bytes, unsigned access);

/* Which of those it fails, for a message. Null if none. */
const char *sim_region_objection(const struct sim_object *pd, uint32_t key, uint64_t iova,
                                 uint64_t bytes, unsigned access);

void sim_dma_read(const struct sim_pinned *memory, uint64_t offset, void *to, size_t bytes);
void sim_dma_write(const struct sim_pinned *memory, uint64_t offset, const void *from,
                   size_t bytes);

#endif
