/*
 * HIP, HSA and hsakmt for a host without an AMD GPU. A program that exports these symbols hides the
 * real ones from the hip plug-in. They run no kernels, and end the program on a call whose
 * arguments or order the real ones would not take.
 *
 * STAND_IN_HAS lists what works: hsa-export, thunk-export, peer-memory, hip-doorbell, hsa-doorbell,
 * thunk-doorbell, peer-atomics and host-atomics. STAND_IN_GPU is the GPU's PCI address: one of
 * those in host.xml, or by default 0000:ff:00.0.
 */
#ifndef HWTEST_AMD_STAND_IN_H
#define HWTEST_AMD_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STAND_IN __attribute__((visibility("default")))
#define INSIST(condition) ((condition) ? (void)0 : stand_in_fail(__func__, #condition))

void stand_in_fail(const char *function, const char *condition) __attribute__((noreturn));
bool stand_in_has(const char *feature);

/* GPU memory is closed to the CPU, unless it plays a kernel or there is peer memory. */
void stand_in_open_memory(void);

/* From then on a kernel fills the GPU, and every hardware queue of ordinary priority. */
void stand_in_fill_gpu(bool is_full);

/* Where the stand-in itself can touch the bytes at a GPU's or the host's address. */
char *stand_in_reach(const void *address, size_t bytes);

enum origin {
    IN_HOST,
    IN_THIS_GPU,
    FROM_A_PEER, /* through an IPC handle */
};

enum origin stand_in_origin(const void *address);
const char *stand_in_gpu_address(void);

/* Whether a DMA engine can reach this host memory. */
bool stand_in_is_pinned(const void *address);

/* HSA's agents. A GPU's handle is the number of its PCI bus. */
enum {
    CPU_AGENT = 0x100,
};

uint64_t stand_in_gpu_agent(void);

/* A new descriptor for the file behind an allocation, which starts some way into it. */
int stand_in_export(const void *address, size_t bytes, uint64_t *offset);

/* Host pages that the GPU can reach. A doorbell page gets an address of its own. */
enum mapper {
    BY_HIP,
    BY_HSA,
    BY_THUNK,
};

void *stand_in_map(void *pages, size_t bytes, enum mapper mapper);
void stand_in_unmap(void *pages, enum mapper mapper);
bool stand_in_is_mapped_for_gpu(const void *address);

/* Fails unless every allocation and mapping has been given back. */
void stand_in_check_clean(void);

#endif
