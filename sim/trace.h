/* Events for `gdashmem-run --trace`. Each call needs the lock, and does nothing without a trace. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include "nic.h"

/* Once the port is open, and before it has queues. */
void sim_trace_start(void);

/* `value` is the register's content. */
void sim_trace_doorbell(struct sim_queue *queue, uint64_t value);
void sim_trace_cq_doorbell(uint32_t cq, uint64_t value);

void sim_trace_fetched(struct sim_queue *queue, const struct sim_request *request);
void sim_trace_retired(struct sim_queue *queue, const struct sim_request *request);

/* Before the CQE is written, since whoever sees it may exit. The fields are the vendor's. */
void sim_trace_completion(struct sim_queue *queue, uint32_t index, unsigned error);

#endif
