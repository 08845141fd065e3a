/* What each of this PE's NICs has carried, and the rule of a fabric with separate rails. */
#ifndef SIM_TRAFFIC_H
#define SIM_TRAFFIC_H

#include "nic.h"

/* Call as a QP is created, and as it is destroyed. */
void sim_count_queue(const struct sim_queue *queue);
void sim_count_peer(const struct sim_queue *queue);
void sim_count_request(const struct sim_queue *queue, uint32_t bytes);

/* Whether more than one of the PE's devices has been given a QP. */
bool sim_has_several_nics(void);

/* Whether a request comes from another rail. If so it is counted and printed. */
bool sim_drops(const struct sim_packet *packet);

/* Prints the counts if GDASHMEM_SIM_SHOW_TRAFFIC asks for them, and clears them. */
void sim_report_traffic(void);

#endif
