#include "uverbs.h"

#include "nic.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_CONTEXTS = 4096,
    MAPPABLE_BYTES = 1 << 30,
};

static struct sim_context contexts[MAX_CONTEXTS];
static _Atomic unsigned open_contexts, contexts_used; /* the second never falls */
static pthread_mutex_t power_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, sim_object) objects;

struct sim_context *sim_context_of(int fd)
{
    for (unsigned i = 0; fd >= 0 && open_contexts && i < contexts_used; i++)
        if (contexts[i].fd_plus_one == fd + 1)
            return &contexts[i];
    return NULL;
}

void sim_context_open(int fd, unsigned device)
{
    struct sim_context *context = contexts;

    pthread_mutex_lock(&power_lock);
    while (context->fd_plus_one)
        if (++context == contexts + MAX_CONTEXTS)
            sim_die("the device is open %d times already", MAX_CONTEXTS);
    context->pages = memfd_create("gdashmem-sim", MFD_CLOEXEC);
    if (context->pages < 0 || ftruncate(context->pages, MAPPABLE_BYTES) != 0)
        sim_die("cannot create the doorbell pages: %s", strerror(errno));
    context->pages_used = 0;
    context->device = device;
    context->devx = false;
    context->fd_plus_one = fd + 1;
    contexts_used += context == contexts + contexts_used;
    if (open_contexts++ == 0)
        sim_nic_start();
    pthread_mutex_unlock(&power_lock);
}

static void destroy_object(struct sim_object *object)
{
    if (object->destroy)
        object->destroy(object);
    LIST_REMOVE(object, link);
    free(object);
}

void sim_context_close(struct sim_context *context)
{
    pthread_mutex_lock(&power_lock);
    sim_lock();
    for (struct sim_object *object = LIST_FIRST(&objects), *next; object; object = next) {
        next = LIST_NEXT(object, link);
        if (object->context == context)
            destroy_object(object);
    }
    sim_unlock();
    close(context->pages);
    context->fd_plus_one = 0;
    if (--open_contexts == 0)
        sim_nic_stop();
    pthread_mutex_unlock(&power_lock);
}

static struct ib_uverbs_attr *find_attribute(const struct sim_call *call, unsigned id)
{
    for (unsigned i = 0; i < call->header->num_attrs; i++)
        if (call->header->attrs[i].attr_id == id)
            return &call->header->attrs[i];
    return NULL;
}

/* A value of up to 8 bytes is stored in the attribute. For a longer one it holds a pointer. */
size_t sim_input(const struct sim_call *call, unsigned id, void *to, size_t bytes)
{
    const struct ib_uverbs_attr *attribute = find_attribute(call, id);
    size_t given = attribute ? attribute->len : 0;

    memset(to, 0, bytes);
    if (given)
        memcpy(to, given <= 8 ? &attribute->data : (const void *)(uintptr_t)attribute->data,
               given < bytes ? given : bytes);
    return given;
}

uint64_t sim_value(const struct sim_call *call, unsigned id)
{
    const struct ib_uverbs_attr *attribute = find_attribute(call, id);
    uint64_t value;

    if (attribute && !attribute->len)
        return attribute->data;
    sim_input(call, id, &value, sizeof(value));
    return value;
}

bool sim_is_mandatory(const struct sim_call *call, unsigned id)
{
    const struct ib_uverbs_attr *attribute = find_attribute(call, id);

    return attribute && attribute->flags & UVERBS_ATTR_F_MANDATORY;
}

size_t sim_output(const struct sim_call *call, unsigned id, const void *from, size_t bytes)
{
    struct ib_uverbs_attr *attribute = find_attribute(call, id);

    if (!attribute || !attribute->len)
        return 0;
    memset((void *)(uintptr_t)attribute->data, 0, attribute->len);
    memcpy((void *)(uintptr_t)attribute->data, from,
           attribute->len < bytes ? attribute->len : bytes);
    attribute->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
    return attribute->len;
}

void sim_output_handle(const struct sim_call *call, unsigned id, uint64_t handle)
{
    struct ib_uverbs_attr *attribute = find_attribute(call, id);

    if (attribute)
        attribute->data = handle;
}

/* Handles are never reused, so they serve as keys and queue numbers too. */
void *sim_object_create(const struct sim_call *call, unsigned type, size_t bytes,
                        void (*destroy)(struct sim_object *))
{
    static uint32_t last_handle = 0x100;
    struct sim_object *object = sim_allocate(bytes);

    object->handle = ++last_handle;
    object->type = type;
    object->context = call->context;
    object->destroy = destroy;
    LIST_INSERT_HEAD(&objects, object, link);
    return object;
}

void *sim_object_find(const struct sim_context *context, unsigned type, uint64_t handle)
{
    struct sim_object *object;

    LIST_FOREACH (object, &objects, link)
        if (object->handle == handle)
            return object->type == type && object->context == context ? object : NULL;
    return NULL;
}

int sim_object_release(struct sim_object *object)
{
    if (object->users) {
        sim_say("object %#x is destroyed while %u others use it", object->handle, object->users);
        return EBUSY;
    }
    destroy_object(object);
    return 0;
}

int sim_object_destroy(const struct sim_call *call, unsigned handle_id)
{
    struct sim_object *object =
        sim_object_find(call->context, call->header->object_id, sim_value(call, handle_id));

    return object ? sim_object_release(object) : ENOENT;
}

int sim_serve(struct sim_context *context, struct ib_uverbs_ioctl_hdr *header)
{
    struct sim_call call = {context, header, -1, NULL};
    int common, own;

    if (sim_method_of(&call) == SIM_METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE))
        call.write_command = (int)sim_value(&call, UVERBS_ATTR_WRITE_CMD);
    sim_lock();
    common = sim_serve_common(&call);
    own = !common || common == EPROTONOSUPPORT ? sim_settings.vendor->serve(&call) : common;
    sim_unlock();
    return own == EPROTONOSUPPORT ? common : own;
}
