/* The vendor-independent part of CQs and QPs that are created by ordinary verbs calls. */
#ifndef SIM_VERBS_QUEUES_H
#define SIM_VERBS_QUEUES_H

#include "nic.h"

/* Each gives 0 or an errno. */
int sim_modify_queue(struct sim_queue *queue, const struct ibv_qp_attr *attributes, unsigned mask);

/* Serves MODIFY_QP and the destruction of queues and CQs. A queue's number is its handle. */
int sim_serve_verbs_queues(const struct sim_call *call);

/* The common part of the replies to CQ_CREATE and QP_CREATE. */
void sim_reply_with_cq(const struct sim_call *call, const struct sim_object *cq);
void sim_reply_with_qp(const struct sim_call *call, const struct sim_object *qp);

#endif
