/*
 * A NIC in software, below rdma-core. The library is preloaded into each PE, and has two halves.
 *
 * The first plays the kernel's uverbs device, in the threads that call rdma-core:
 *
 *   preload.c, sysfs.c  make the device appear, and intercept calls on its file descriptor
 *   netlink.c           lists it for a driver that does not look at sysfs
 *   uverbs.c            parses ioctls, and keeps the objects that they create
 *   commands.c          serves the common commands, and verbs_queues.c those for CQs and QPs
 *   memory.c            pins memory, checks keys and does the DMA
 *
 * The second plays the hardware, in a thread of its own:
 *
 *   nic.c               the thread's loop
 *   requester.c         turns WQEs into packets, and responses into completions
 *   responder.c         executes the packets that arrive
 *   posted.c            holds back writes on their way to memory
 *   traffic.c           counts each NIC's peers and bytes
 *   fabric.c            carries packets between PEs, at the addresses of addresses.c
 *
 * Each vendor's folder adds its driver commands and its WQE, CQE and doorbell formats, through a
 * struct sim_vendor. One lock covers all state.
 */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/queue.h>

struct sim_call;
struct sim_queue;
struct sim_request;

struct sim_vendor {
    const char *name, *device_name, *modalias;
    uint32_t vendor_id, part_id;

    /* Optional. The id by which rdma-core is to choose its driver, in place of the modalias. */
    uint32_t (*driver_id)(void);

    /* Serves an ioctl of the driver's own, or adds its part to a common one. 0 or an errno. */
    int (*serve)(struct sim_call *call);

    /* Reads the doorbell registers, and calls sim_queue_wake() for each QP that was rung. */
    void (*poll_doorbells)(void);
    /* Decodes the WQEs up to the doorbell's index, and calls sim_submit() for each. */
    void (*fetch)(struct sim_queue *queue);
    /* Completes each request, in order. `last` ends a batch, whose CQEs may be merged. */
    void (*complete)(struct sim_queue *queue, const struct sim_request *request, bool last);
};

extern const struct sim_vendor sim_mlx5, sim_bnxt, sim_ionic;

/* What a host can be made to refuse. */
enum {
    SIM_DENY_OPEN = 1 << 0,
    SIM_DENY_DEVX = 1 << 1,
    SIM_DENY_DOORBELL = 1 << 2,
    SIM_DENY_DMABUF = 1 << 3,
    SIM_DENY_PINNING = 1 << 4,
};

enum {
    SIM_MAX_DEVICES = 16,
};

/* An RDMA device of the host. Each has a port on the fabric, and is a NIC of its own. */
struct sim_device {
    enum {
        SIM_UP,
        SIM_SLOW,
        SIM_DOWN,
        SIM_NO_ADDRESS,
        SIM_FOREIGN
    } kind;
    char pci_address[16];
    char name[32]; /* set by sim_create_sysfs */
};

/* From the GDASHMEM_SIM variables, read when the program first looks for devices. */
struct sim_settings {
    const struct sim_vendor *vendor;
    const char *directory; /* shared by all NICs of the fabric */
    uint64_t seed;         /* 0 for a NIC that neither delays nor reorders */
    uint64_t show;         /* how many requests to print */
    uint64_t max_message;
    bool infiniband, ipv6_only, show_paths, show_traffic;
    uint16_t rail; /* packets from another one are dropped */
    enum ibv_mtu mtu;
    unsigned denied;          /* SIM_DENY bits */
    enum ibv_wc_status fault; /* injected into request number `fault_at`, counted from 1 */
    uint64_t fault_at;
    unsigned faulty_devices; /* a bit for each whose requests count */
    unsigned device_count;
    struct sim_device devices[SIM_MAX_DEVICES];
};

extern struct sim_settings sim_settings;

void sim_load_settings(void);

/* Parses a variable that holds a list of these names. Bit i of the result stands for names[i]. */
unsigned sim_choices(const char *variable, const char *const *names, size_t count);

void sim_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void sim_die(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));
void *sim_allocate(size_t bytes); /* zeroed; never null */
const char *sim_status_name(enum ibv_wc_status status);

void sim_lock(void);
void sim_unlock(void);

/* A number below `bound`; always 0 without a seed. */
uint64_t sim_random(uint64_t bound);
uint64_t sim_now_ns(void);

/* sysfs.c */
void sim_create_sysfs(void);

/* netlink.c. The reply to a request takes at most SIM_NETLINK_BYTES, and its length is returned. */
enum {
    SIM_NETLINK_BYTES = 4096,
};

struct nlmsghdr;

size_t sim_answer_netlink(const struct nlmsghdr *request, void *reply);

#endif
