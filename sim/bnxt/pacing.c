/*
 * The doorbell FIFO. All doorbells wait in it, and the NIC drops those that find it full. So that
 * software can slow down in time, the kernel driver lets a process map two pages: one of its own
 * memory with the thresholds, and the NIC's register that tells how much room is left.
 *
 * Normally the simulated FIFO is always empty. When congested it fills by one with each doorbell,
 * and drains only during pauses. A doorbell that would be dropped ends the program.
 */
#include "bnxt.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    DEPTH = 0x2000, /* the firmware reports it; a real Thor2 has 0x8000 */
    ROOM_MASK = 0x3fff8000,
    ROOM_SHIFT = 15,
    REGISTER_OFFSET = 0x21a8, /* in the BAR */

    /* The driver's defaults. `do_pacing` is the chance in 65536 that a doorbell checks the FIFO. */
    THRESHOLD = 250,
    RESTING_CHANCE = 0x7f,
    CONGESTED_CHANCE = 0xffff,

    PAUSE_NS = 20 * 1000 * 1000,
    DRAINED_IN_A_PAUSE = 1024,

    /* From rdma/bnxt_re-abi.h of Linux 6.6. */
    OBJECT_ALLOC_PAGE = 0x1000,
    ATTR_HANDLE = 0x1000,
    ATTR_TYPE = 0x1001,
    ATTR_DPI = 0x1002,
    ATTR_MMAP_OFFSET = 0x1003,
    ATTR_MMAP_LENGTH = 0x1004,
    TYPE_REGISTER_PAGE = 1,
    TYPE_DRIVER_PAGE = 2,
};

/* What one context can map. */
struct pages {
    struct sim_object object;
    uint32_t *driver, *registers;
    uint64_t driver_offset, registers_offset;
    uint32_t allocated; /* ALLOC_PAGE objects */
    LIST_ENTRY(pages) link;
};

static LIST_HEAD(, pages) all_pages;
static uint32_t occupancy;

/* The NIC interrupts the driver when the FIFO passes a watermark, and the driver raises the chance.
 */
static void publish(const struct pages *pages)
{
    __atomic_store_n(&pages->registers[REGISTER_OFFSET % SIM_PAGE / sizeof(uint32_t)],
                     (DEPTH - occupancy) << ROOM_SHIFT | ~(uint32_t)ROOM_MASK, __ATOMIC_RELAXED);
    __atomic_store_n(&pages->driver[0], occupancy > DEPTH / 2 ? CONGESTED_CHANCE : RESTING_CHANCE,
                     __ATOMIC_RELAXED);
}

void sim_bnxt_run_fifo(unsigned new_doorbells)
{
    static uint64_t last_change;
    const struct pages *pages;

    if (!sim_bnxt_plays(SIM_BNXT_CONGESTED) ||
        (!new_doorbells && sim_now_ns() - last_change < PAUSE_NS))
        return;
    last_change = sim_now_ns();
    if (new_doorbells)
        occupancy += new_doorbells;
    else
        occupancy -= occupancy < DRAINED_IN_A_PAUSE ? occupancy : DRAINED_IN_A_PAUSE;
    if (occupancy > DEPTH)
        sim_die("the doorbell FIFO overflowed, and a doorbell was dropped");
    LIST_FOREACH (pages, &all_pages, link)
        publish(pages);
}

static void close_pages(struct sim_object *object)
{
    struct pages *pages = (struct pages *)object;

    munmap(pages->driver, SIM_PAGE);
    munmap(pages->registers, SIM_PAGE);
    LIST_REMOVE(pages, link);
}

/*
 * On opening a device, Broadcom's library allocates a page for pushing WQEs, and the two pacing
 * pages if the driver offers them. That library is not here, so its pages are counted for it.
 */
bool sim_bnxt_open_pacing(const struct sim_call *call)
{
    /* Two layouts of bnxt_qplib_db_pacing_data. The 0 in each is dev_err_state. */
    static const uint32_t current[] = {RESTING_CHANCE, THRESHOLD,  2 * THRESHOLD,   DEPTH,
                                       ROOM_MASK,      ROOM_SHIFT, REGISTER_OFFSET, 0};
    static const uint32_t older[] = {RESTING_CHANCE,  THRESHOLD, 0,         2 * THRESHOLD,
                                     REGISTER_OFFSET, DEPTH,     ROOM_MASK, ROOM_SHIFT};
    struct pages *pages = sim_object_create(call, SIM_BNXT_PACING, sizeof(*pages), close_pages);
    bool is_offered = !sim_bnxt_plays(SIM_BNXT_UNPACED), is_older = sim_bnxt_plays(SIM_BNXT_OLDER);

    pages->driver = (uint32_t *)sim_map_page(call->context, &pages->driver_offset);
    pages->registers = (uint32_t *)sim_map_page(call->context, &pages->registers_offset);
    pages->allocated = is_offered ? 3 : 1;
    memcpy(pages->driver, is_older ? older : current, sizeof(current));
    publish(pages);
    LIST_INSERT_HEAD(&all_pages, pages, link);
    return is_offered && !is_older && !(sim_settings.denied & SIM_DENY_DOORBELL);
}

static struct pages *pages_of(const struct sim_call *call)
{
    struct pages *pages;

    LIST_FOREACH (pages, &all_pages, link)
        if (pages->object.context == call->context)
            return pages;
    sim_die("a bnxt page was asked for before the context was created");
}

int sim_bnxt_allocate_page(const struct sim_call *call)
{
    struct pages *pages = pages_of(call);
    uint64_t type = sim_value(call, ATTR_TYPE);
    uint64_t offset = type == TYPE_DRIVER_PAGE ? pages->driver_offset : pages->registers_offset;

    if (type != TYPE_DRIVER_PAGE && type != TYPE_REGISTER_PAGE)
        return EOPNOTSUPP;
    /* Broadcom's driver does not check this. */
    if (sim_bnxt_plays(SIM_BNXT_UNPACED))
        sim_die("a pacing page was asked for while pacing is off. The driver would map address 0");
    if (sim_output(call, ATTR_MMAP_OFFSET, &offset, sizeof(offset)) != sizeof(uint64_t) ||
        sim_output(call, ATTR_MMAP_LENGTH, &(uint32_t){SIM_PAGE}, 4) != sizeof(uint32_t) ||
        sim_output(call, ATTR_DPI, "", 0) != sizeof(uint32_t))
        return EINVAL;
    sim_output_handle(call, ATTR_HANDLE, pages->allocated++);
    return 0;
}

/* UVERBS_METHOD_INFO_HANDLES. The total counts only the handles that fit in the list. */
int sim_bnxt_list_pages(const struct sim_call *call)
{
    uint64_t room = sim_output(call, UVERBS_ATTR_INFO_HANDLES_LIST, "", 0) / sizeof(uint32_t);
    uint64_t total = pages_of(call)->allocated < room ? pages_of(call)->allocated : room;

    if (!room || sim_value(call, UVERBS_ATTR_INFO_OBJECT_ID) != OBJECT_ALLOC_PAGE)
        return EINVAL;
    sim_output(call, UVERBS_ATTR_INFO_TOTAL_HANDLES, &total, sizeof(total));
    return 0;
}
