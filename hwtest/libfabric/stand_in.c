/*
 * Preloaded, this gives libfabric's endpoints the behaviour of the provider that STAND_IN_FABRIC
 * names.
 *
 *   efa   Every message is lost to an internal error. EFA reports one on the endpoint's event queue
 *         (EQ), and aborts the process if there is none: see efa_base_ep_write_eq_error.
 *   psm   An EQ cannot be bound to an endpoint: see psmx2_ep_bind.
 *
 * Each libfabric object points to tables of calls, which are replaced here by edited copies.
 */
#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define UTIL_FLAG_ERROR (1ULL << 60) /* makes fi_eq_write add an error entry */

static const struct fi_ops_fabric *real_fabric;
static const struct fi_ops_domain *real_domain;
static const struct fi_ops *real_endpoint;
static struct fid_eq *bound_eq;

static bool acts_as(const char *provider)
{
    const char *chosen = getenv("STAND_IN_FABRIC");

    return chosen && strcmp(chosen, provider) == 0;
}

static ssize_t lose_message(struct fid_ep *endpoint, const void *data, size_t bytes,
                            void *descriptor, fi_addr_t peer, uint64_t tag, void *context)
{
    struct fi_eq_err_entry entry = {.err = FI_ENOBUFS};

    (void)endpoint, (void)data, (void)bytes, (void)descriptor, (void)peer, (void)tag, (void)context;
    if (!bound_eq ||
        fi_eq_write(bound_eq, FI_NOTIFY, &entry, sizeof(entry), UTIL_FLAG_ERROR) != sizeof(entry))
        abort();
    return 0;
}

static int bind_to_endpoint(struct fid *endpoint, struct fid *object, uint64_t flags)
{
    if (object->fclass == FI_CLASS_EQ && acts_as("psm"))
        return -FI_ENOSYS;
    if (object->fclass == FI_CLASS_EQ)
        bound_eq = (struct fid_eq *)object;
    return real_endpoint->bind(endpoint, object, flags);
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **endpoint,
                         void *context)
{
    static struct fi_ops calls;
    static struct fi_ops_tagged tagged;
    int error = real_domain->endpoint(domain, info, endpoint, context);

    if (error)
        return error;
    real_endpoint = (*endpoint)->fid.ops;
    calls = *real_endpoint;
    calls.bind = bind_to_endpoint;
    (*endpoint)->fid.ops = &calls;
    tagged = *(*endpoint)->tagged;
    tagged.send = lose_message;
    if (acts_as("efa"))
        (*endpoint)->tagged = &tagged;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    static struct fi_ops_domain calls;
    int error = real_fabric->domain(fabric, info, domain, context);

    if (error)
        return error;
    real_domain = (*domain)->ops;
    calls = *real_domain;
    calls.endpoint = open_endpoint;
    (*domain)->ops = &calls;
    return 0;
}

/* A layered provider opens a second fabric below its own. Only the program's is changed. */
__attribute__((visibility("default"))) int fi_fabric(struct fi_fabric_attr *attributes,
                                                     struct fid_fabric **fabric, void *context)
{
    static struct fi_ops_fabric calls;
    static int depth;
    void *library = dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD);
    __typeof__(&fi_fabric) real = dlsym(library, "fi_fabric");
    int error;

    depth++;
    error = real(attributes, fabric, context);
    if (--depth || error)
        return error;
    real_fabric = (*fabric)->ops;
    calls = *real_fabric;
    calls.domain = open_domain;
    (*fabric)->ops = &calls;
    return 0;
}
