/*
 * The kernel's side of the uverbs ioctl. A call names an object type and a method, and carries a
 * list of attributes by id. sim_serve gives it to the common code first, and then to the vendor's,
 * which adds its own part or serves a method that only it knows.
 */
#ifndef SIM_UVERBS_H
#define SIM_UVERBS_H

#include "sim.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

enum {
    SIM_PAGE = 4096,
};

/* An open device. */
struct sim_context {
    _Atomic int fd_plus_one; /* 0 while this slot is free */
    int pages;               /* a memfd that backs every mmap of the device */
    unsigned pages_used;
    unsigned device; /* its place in sim_settings.devices */
    bool devx;
};

/* A PD, MR, CQ, QP or the like. Closing a context destroys its objects, the newest first. */
struct sim_object {
    uint32_t handle;
    unsigned type; /* the uverbs object id */
    struct sim_context *context;
    unsigned users; /* it cannot be destroyed while other objects refer to it */
    void (*destroy)(struct sim_object *object);
    LIST_ENTRY(sim_object) link;
};

struct sim_call {
    struct sim_context *context;
    struct ib_uverbs_ioctl_hdr *header;
    int write_command;         /* the legacy command inside INVOKE_WRITE, or -1 */
    struct sim_object *object; /* what the common code has just created */
};

#define SIM_METHOD(object, method) ((unsigned)(object) << 16 | (method))

static inline unsigned sim_method_of(const struct sim_call *call)
{
    return SIM_METHOD(call->header->object_id, call->header->method_id);
}

struct sim_context *sim_context_of(int fd); /* takes no lock */
void sim_context_open(int fd, unsigned device);
void sim_context_close(struct sim_context *context);
int sim_serve(struct sim_context *context, struct ib_uverbs_ioctl_hdr *header);

/* Access to the call's attributes. A missing one reads as zeros, and ignores output. */
size_t sim_input(const struct sim_call *call, unsigned id, void *to, size_t bytes);
uint64_t sim_value(const struct sim_call *call,
                   unsigned id); /* a number, a handle or a descriptor */
/* Whether a kernel that does not know the attribute must refuse the call. */
bool sim_is_mandatory(const struct sim_call *call, unsigned id);
size_t sim_output(const struct sim_call *call, unsigned id, const void *from, size_t bytes);
void sim_output_handle(const struct sim_call *call, unsigned id, uint64_t handle);

/* `bytes` is the size of a structure that starts with a struct sim_object. */
void *sim_object_create(const struct sim_call *call, unsigned type, size_t bytes,
                        void (*destroy)(struct sim_object *));
void *sim_object_find(const struct sim_context *context, unsigned type, uint64_t handle);
int sim_object_release(struct sim_object *object); /* EBUSY while it has users */
int sim_object_destroy(const struct sim_call *call, unsigned handle_id);

/* commands.c: what all vendors share. EPROTONOSUPPORT for anything else. */
int sim_serve_common(struct sim_call *call);

#endif
