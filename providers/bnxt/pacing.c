#include "pacing.h"

#include "../common/rings.h"

#include <errno.h>
#include <gdashmem/util.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The driver's ALLOC_PAGE command. rdma/bnxt_re-abi.h has it only from Linux 6.6 on. */
enum {
    OBJECT_PAGE = 1 << UVERBS_ID_NS_SHIFT,
    METHOD_ALLOC_PAGE = 1 << UVERBS_ID_NS_SHIFT,

    ATTR_HANDLE = 1 << UVERBS_ID_NS_SHIFT,
    ATTR_TYPE = ATTR_HANDLE + 1,
    ATTR_DPI = ATTR_HANDLE + 2,
    ATTR_MMAP_OFFSET = ATTR_HANDLE + 3,
    ATTR_MMAP_LENGTH = ATTR_HANDLE + 4,
    MAX_ATTRIBUTES = 5,

    TYPE_REGISTER_PAGE = 1,
    TYPE_DRIVER_PAGE = 2,
};

/* What Broadcom's library assumes of a Thor2 where the driver's page holds 0. */
enum {
    DEFAULT_DEPTH = 0x8000,
    DEFAULT_ROOM_MASK = 0x3fff8000,
    DEFAULT_ROOM_SHIFT = 15,
    DEFAULT_REGISTER_OFFSET = 0x21a8,
};

/* How long the thread sleeps. At rest, a Thor2's FIFO absorbs 130 doorbells for each microsecond.
 */
enum {
    RESTING_PERIOD_NS = 250 * 1000,
    CONGESTED_PERIOD_NS = 10 * 1000,
};

/* What a GPU reads in place of the two pages. */
struct copy {
    struct gda_bnxt_pacing_page driver;
    uint32_t status;
};

struct bnxt_mirror {
    const struct gda_device *gpu;
    struct gda_bnxt_fifo source;
    struct copy *copy;
    struct gda_poll_member member;
};

static struct gda_poll_group mirrors = {.name = "gda-pacing"};

/* libibverbs keeps its own code for this private. It returns false with errno set. */
static bool run_method(const struct gda_nic *nic, uint16_t object, uint16_t method,
                       const struct ib_uverbs_attr *attributes, uint16_t count)
{
    union {
        struct ib_uverbs_ioctl_hdr header;
        char room[sizeof(struct ib_uverbs_ioctl_hdr) + MAX_ATTRIBUTES * sizeof(*attributes)];
    } command = {.header = {
                     .length = (uint16_t)(sizeof(command.header) + count * sizeof(*attributes)),
                     .object_id = object,
                     .method_id = method,
                     .num_attrs = count,
                     .driver_id = RDMA_DRIVER_BNXT_RE,
                 }};

    memcpy(command.room + sizeof(command.header), attributes, count * sizeof(*attributes));
    return ioctl(nic->context->cmd_fd, RDMA_VERBS_IOCTL, &command) == 0;
}

/* `data` is the value of an input of 8 bytes, or the address of an output. */
static struct ib_uverbs_attr attribute(uint16_t id, uint16_t bytes, uint64_t data)
{
    return (struct ib_uverbs_attr){
        .attr_id = id, .len = bytes, .flags = UVERBS_ATTR_F_MANDATORY, .data = data};
}

/*
 * A driver that does not pace still hands out its pacing page, at address 0, and mapping that is
 * not safe. Only libbnxt_re was told whether it paces. If so, the library has allocated both pages
 * on opening the device, and otherwise at most one page, of another kind. So this counts them.
 */
static bool driver_paces(const struct gda_nic *nic)
{
    uint32_t handles[2], total = 0;
    const struct ib_uverbs_attr attributes[] = {
        attribute(UVERBS_ATTR_INFO_OBJECT_ID, sizeof(uint64_t), OBJECT_PAGE),
        attribute(UVERBS_ATTR_INFO_TOTAL_HANDLES, sizeof(total), (uintptr_t)&total),
        attribute(UVERBS_ATTR_INFO_HANDLES_LIST, sizeof(handles), (uintptr_t)handles),
    };

    return run_method(nic, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INFO_HANDLES, attributes, 3) &&
           total == 2;
}

/* Null sets errno. The kernel's object for the page goes when the device is closed. */
static void *map_page(const struct gda_nic *nic, uint64_t type)
{
    uint32_t doorbell_index = 0, length = 0;
    uint64_t offset = 0;
    const struct ib_uverbs_attr attributes[MAX_ATTRIBUTES] = {
        attribute(ATTR_HANDLE, 0, 0),
        attribute(ATTR_TYPE, sizeof(type), type),
        attribute(ATTR_DPI, sizeof(doorbell_index), (uintptr_t)&doorbell_index),
        attribute(ATTR_MMAP_OFFSET, sizeof(offset), (uintptr_t)&offset),
        attribute(ATTR_MMAP_LENGTH, sizeof(length), (uintptr_t)&length),
    };
    void *page = MAP_FAILED;

    if (run_method(nic, OBJECT_PAGE, METHOD_ALLOC_PAGE, attributes, MAX_ATTRIBUTES))
        page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, nic->context->cmd_fd,
                    (off_t)offset);
    return page == MAP_FAILED ? NULL : page;
}

static uint32_t or_default(uint32_t value, uint32_t fallback)
{
    return value ? value : fallback;
}

/*
 * The driver's page has had two layouts, and no version number. Word 5 tells them apart.
 *
 *   word     2      3      4       5      6       7
 *   Linux    alarm  depth  mask    shift  offset  error    also Broadcom's current driver
 *   older    error  alarm  offset  depth  mask    shift    Broadcom's earlier drivers
 */
static struct gda_bnxt_fifo describe_fifo(const uint32_t *words, const char *register_page)
{
    bool is_older = words[5] >= 32;
    const uint32_t *geometry = words + (is_older ? 5 : 3);
    size_t offset = or_default(words[is_older ? 4 : 6], DEFAULT_REGISTER_OFFSET);

    return (struct gda_bnxt_fifo){
        .driver = (const struct gda_bnxt_pacing_page *)words,
        .status = (const uint32_t *)(register_page + offset % (size_t)getpagesize()),
        .depth = or_default(geometry[0], DEFAULT_DEPTH),
        .room_mask = or_default(geometry[1], DEFAULT_ROOM_MASK),
        .room_shift = or_default(geometry[2] % 32, DEFAULT_ROOM_SHIFT),
    };
}

void bnxt_open_pacing(const struct gda_nic *nic, struct bnxt_pacing *pacing)
{
    if (!driver_paces(nic)) {
        gda_nic_note(nic, GDA_NOTE_INFO, "doorbells are not paced: the driver does not offer it");
        return;
    }
    pacing->driver_page = map_page(nic, TYPE_DRIVER_PAGE);
    pacing->register_page = pacing->driver_page ? map_page(nic, TYPE_REGISTER_PAGE) : NULL;
    if (!pacing->register_page) {
        gda_nic_note(nic, GDA_NOTE_WARNING,
                     "doorbells are not paced, and may be lost under heavy load, because the "
                     "pacing pages of %s cannot be mapped: %s. See `dmesg`",
                     gda_nic_name(nic), strerror(errno));
        bnxt_close_pacing(pacing);
        *pacing = (struct bnxt_pacing){0};
        return;
    }
    pacing->fifo = describe_fifo(pacing->driver_page, pacing->register_page);
    gda_nic_note(nic, GDA_NOTE_INFO, "doorbells are paced, for a FIFO of %u", pacing->fifo.depth);
}

void bnxt_close_pacing(const struct bnxt_pacing *pacing)
{
    if (pacing->driver_page)
        munmap(pacing->driver_page, (size_t)getpagesize());
    if (pacing->register_page)
        munmap(pacing->register_page, (size_t)getpagesize());
}

static void copy_word(uint32_t *to, const uint32_t *from)
{
    gda_store_system(to, sizeof(*to), gda_load_system(from, sizeof(*from)));
}

static void refresh(const struct bnxt_mirror *mirror)
{
    copy_word(&mirror->copy->driver.chance, &mirror->source.driver->chance);
    copy_word(&mirror->copy->driver.threshold, &mirror->source.driver->threshold);
    copy_word(&mirror->copy->status, mirror->source.status);
}

static struct gda_bnxt_fifo view_of(const struct bnxt_mirror *mirror, const struct copy *copy)
{
    struct gda_bnxt_fifo fifo = mirror->source;

    fifo.driver = &copy->driver;
    fifo.status = &copy->status;
    return fifo;
}

static uint64_t poll_mirror(void *argument)
{
    struct bnxt_mirror *mirror = argument;
    struct gda_bnxt_fifo seen = view_of(mirror, mirror->copy);

    refresh(mirror);
    return gda_bnxt_is_congested(&seen) ? CONGESTED_PERIOD_NS : RESTING_PERIOD_NS;
}

gda_status bnxt_watch_fifo(const struct bnxt_pacing *pacing, const struct gda_device *device,
                           struct gda_bnxt_fifo *fifo, struct bnxt_mirror **started)
{
    struct bnxt_mirror *mirror;
    char *pages = NULL, *mapped = NULL;
    gda_status status;

    *fifo = pacing->fifo;
    if (!fifo->driver || device->kind == GDA_DEVICE_CPU)
        return GDA_OK;
    mirror = malloc(sizeof(*mirror));
    if (!mirror)
        return gda_out_of_memory();
    status = gda_map_new_pages(device, sizeof(struct copy), &pages, &mapped);
    if (status != GDA_OK) {
        free(mirror);
        return status;
    }
    *mirror = (struct bnxt_mirror){.gpu = device,
                                   .source = *fifo,
                                   .copy = (struct copy *)pages,
                                   .member = {.poll = poll_mirror, .argument = mirror}};
    refresh(mirror);
    *fifo = view_of(mirror, (const struct copy *)mapped);
    *started = mirror;
    return gda_poll_group_join(&mirrors, &mirror->member);
}

void bnxt_stop_mirror(struct bnxt_mirror *mirror)
{
    if (!mirror)
        return;
    gda_poll_group_leave(&mirror->member);
    gda_free_mapped_pages(mirror->gpu, (char *)mirror->copy);
    free(mirror);
}
