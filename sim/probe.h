/* Lets a test find a QP's rings and its latest doorbell values, to check what a driver wrote. */
#ifndef SIM_PROBE_H
#define SIM_PROBE_H

#include <stdbool.h>
#include <stdint.h>

struct sim_probe {
    uint64_t ring, send_record, cq; /* addresses, or 0 */
    uint32_t ring_bytes, cq_bytes;
    uint32_t cq_number;
    uint64_t send_doorbell, cq_doorbell; /* the latest values, as they were stored */
};

/* False if there is no such queue. */
__attribute__((visibility("default"))) bool gdashmem_sim_probe(uint32_t queue_number,
                                                               struct sim_probe *probe);

#endif
