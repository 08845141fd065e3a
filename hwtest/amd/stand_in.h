/*
 * HIP, HSA and hsakmt for a host without an AMD GPU. A program that exports these symbols hides the
 * real ones from the hip plug-in. They run no kernels, and end the program on a call whose
 * arguments or order the real ones would not take.
 *
 * STAND_IN_HAS lists what works: hsa-export, thunk-export, peer-memory, hip-doorbell, hsa-doorbell
 * and thunk-doorbell. STAND_IN_GPU is the GPU's PCI address.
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

/* A new descriptor for the file behind an allocation, which starts some way into it. */
int stand_in_export(const void *address, size_t bytes, uint64_t *offset);

/* Host pages that the GPU can reach. Shared ones get an address of their own. */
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
