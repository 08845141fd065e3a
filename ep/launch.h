/* The two halves of a dispatch or a combine as kernels, and checks that decode and prefill share.
 */
#ifndef EP_LAUNCH_H
#define EP_LAUNCH_H

#include "state.h"

/* Launches a kernel on no more groups than it has `items` for. */
gda_status ep_launch(const gda_ep *ep, enum ep_kernel kernel, const struct ep_call *call,
                     size_t items, gda_stream stream);

/* Comes before each sending kernel. ep_launch_send calls it. */
gda_status ep_launch_barrier(gda_ep *ep, const struct ep_call *call, gda_stream stream);

gda_status ep_launch_send(gda_ep *ep, const struct ep_call *call, gda_stream stream);
gda_status ep_launch_receive(const gda_ep *ep, const struct ep_call *call, gda_stream stream);

/* For each token: none in bf16, and otherwise `given`, or if that is 0 one for each block. */
static inline unsigned ep_scale_words(const gda_ep *ep, gda_ep_format format, unsigned given)
{
    return format == GDA_EP_BF16 ? 0 : given ? given : ep->config.hidden / GDA_EP_SCALE_BLOCK;
}

gda_status ep_check_mode(const gda_ep *ep, bool is_prefill);
gda_status ep_check_tokens(const gda_ep *ep, unsigned tokens, unsigned most, unsigned top_k);
gda_status ep_check_format(gda_ep_format format);

/* An array that is not `needed` may be null. */
gda_status ep_check_array(const char *name, const void *array, bool needed, size_t alignment);

#endif
