/* The kernel's answers to the two NLDEV requests with which libibverbs finds devices. */
#include "sim.h"

#include <errno.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <sys/sysmacros.h>

/* Each of these makes or extends the last message of a reply. */
static struct nlmsghdr *start_message(void *at, const struct nlmsghdr *request, uint16_t type,
                                      uint16_t flags)
{
    struct nlmsghdr *message = at;

    *message = (struct nlmsghdr){NLMSG_HDRLEN, type, flags, request->nlmsg_seq, request->nlmsg_pid};
    return message;
}

static char *end_of(struct nlmsghdr *message)
{
    return (char *)message + message->nlmsg_len;
}

static void append(struct nlmsghdr *message, const void *data, size_t bytes)
{
    memset(end_of(message), 0, NLMSG_ALIGN(bytes));
    memcpy(end_of(message), data, bytes);
    message->nlmsg_len += (uint32_t)NLMSG_ALIGN(bytes);
}

static void add_attribute(struct nlmsghdr *message, uint16_t type, const void *data, size_t bytes)
{
    append(message, &(struct nlattr){(uint16_t)(NLA_HDRLEN + bytes), type}, NLA_HDRLEN);
    append(message, data, bytes);
}

static void add_number(struct nlmsghdr *message, uint16_t type, uint64_t value, size_t bytes)
{
    add_attribute(message, type, &value, bytes);
}

static char *list_devices(const struct nlmsghdr *request, char *at)
{
    struct nlmsghdr *message;

    for (unsigned i = 0; i < sim_settings.device_count; i++, at = end_of(message)) {
        const char *name = sim_settings.devices[i].name;

        message = start_message(at, request, request->nlmsg_type, NLM_F_MULTI);
        add_number(message, RDMA_NLDEV_ATTR_DEV_INDEX, i, 4);
        add_attribute(message, RDMA_NLDEV_ATTR_DEV_NAME, name, strlen(name) + 1);
        add_number(message, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, IBV_NODE_CA, 1);
        add_number(message, RDMA_NLDEV_ATTR_NODE_GUID, i + 1, 8);
        add_number(message, RDMA_NLDEV_ATTR_PORT_INDEX, 1, 4); /* here, the number of ports */
    }
    message = start_message(at, request, NLMSG_DONE, NLM_F_MULTI);
    append(message, &(int){0}, sizeof(int));
    return end_of(message);
}

/* UINT32_MAX if the request names no device. */
static uint32_t device_index_in(const struct nlmsghdr *request)
{
    const char *at = (const char *)request + NLMSG_HDRLEN;
    uint32_t index = UINT32_MAX;

    while (at < (const char *)request + request->nlmsg_len) {
        const struct nlattr *attribute = (const struct nlattr *)at;

        if (attribute->nla_type == RDMA_NLDEV_ATTR_DEV_INDEX)
            memcpy(&index, attribute + 1, sizeof(index));
        at += NLA_ALIGN(attribute->nla_len);
    }
    return index;
}

/* Without a driver id, libibverbs goes by the modalias. */
static char *describe_node(const struct nlmsghdr *request, uint32_t index, char *at)
{
    struct nlmsghdr *message = start_message(at, request, request->nlmsg_type, 0);
    char name[32];

    snprintf(name, sizeof(name), "uverbs%u", index);
    add_attribute(message, RDMA_NLDEV_ATTR_CHARDEV_NAME, name, strlen(name) + 1);
    add_number(message, RDMA_NLDEV_ATTR_CHARDEV, makedev(1, 3), 8); /* /dev/null */
    add_number(message, RDMA_NLDEV_ATTR_CHARDEV_ABI, 1, 8);
    if (sim_settings.devices[index].kind != SIM_FOREIGN)
        add_number(message, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, sim_settings.vendor->driver_id(), 4);
    return end_of(message);
}

static char *refuse(const struct nlmsghdr *request, char *at)
{
    struct nlmsghdr *message = start_message(at, request, NLMSG_ERROR, 0);

    append(message, &(struct nlmsgerr){-EOPNOTSUPP, *request}, sizeof(struct nlmsgerr));
    return end_of(message);
}

size_t sim_answer_netlink(const struct nlmsghdr *request, void *reply)
{
    uint32_t index = device_index_in(request);
    char *end;

    if (request->nlmsg_type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET))
        end = list_devices(request, reply);
    else if (request->nlmsg_type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET_CHARDEV) &&
             index < sim_settings.device_count)
        end = describe_node(request, index, reply);
    else
        end = refuse(request, reply);
    return (size_t)(end - (char *)reply);
}
