/* Between the library and the streams plug-in: the kernel that moves a list of pieces. */
#ifndef CORE_API_STREAMS_LISTS_H
#define CORE_API_STREAMS_LISTS_H

#include <gdashmem/device.h>
#include <gdashmem/regions.h>

struct gda_list_call {
    gda_ctx *ctx;
    int pe;
    struct gda_list list;
    unsigned parts;  /* as for gda_post_list_part */
    bool is_striped; /* each part takes the queue with its number, and so a NIC of its own */
};

struct gda_list_plugin {
    unsigned abi;
    const struct gda_kernel *(*kernel)(void);
};

GDA_C_LINKAGE const struct gda_kernel *gda_list_kernel(void);
GDA_C_LINKAGE GDA_PLUGIN_EXPORT const struct gda_list_plugin gda_list_table;

#endif
