#include "devices/devices.h"
#include "mr_slots.h"
#include "stream_buffers.h"
#include "teams.h"

enum {
    WAVE_BUFFER_BYTES = 4096,
    HOST_BUFFERS = 16,
    HOST_BUFFER_BYTES = 256 << 10,
};

GDA_STATIC_ASSERT(sizeof(struct gda_control) <= GDA_PAGE, "the control block outgrew its page");

static size_t pool_bytes(const struct gda_side *side)
{
    return (size_t)side->buffer_count * side->buffer_bytes;
}

static size_t control_bytes(const gda_world *world, const struct gda_side *side)
{
    size_t team_bytes = gda_team_slot_count(world) * gda_team_slot_bytes(world->env.n_pes);

    return GDA_PAGE + pool_bytes(side) + gda_round_up(team_bytes, GDA_PAGE) +
           gda_mr_counter_bytes(world);
}

/* A world for the verbs alone may be one of hundreds, so the host's pool shrinks with the other. */
static unsigned host_buffer_bytes(const gda_world *world)
{
    size_t bytes =
        gda_round_up(world->settings.wave_buffers * WAVE_BUFFER_BYTES / HOST_BUFFERS, GDA_PAGE);

    return world->for_shmem || bytes > HOST_BUFFER_BYTES ? HOST_BUFFER_BYTES : (unsigned)bytes;
}

static gda_status create(gda_world *world)
{
    struct gda_side *kernels = &world->sides[GDA_SIDE_KERNELS];
    struct gda_side *host = &world->sides[GDA_SIDE_HOST];
    gda_status status;

    *kernels = (struct gda_side){.device = world->env.device,
                                 .buffer_count = (unsigned)world->settings.wave_buffers,
                                 .buffer_bytes = WAVE_BUFFER_BYTES,
                                 .stride = (unsigned)world->settings.qps_per_pe};
    *host = (struct gda_side){.device = &gda_cpu_device,
                              .buffer_count = HOST_BUFFERS,
                              .buffer_bytes = host_buffer_bytes(world),
                              .stride = world->nics.count};
    gda_regions_init(&world->regions, &world->env, world->transport_count);
    status = gda_heap_create(&world->heap, &world->regions, &world->settings,
                             control_bytes(world, kernels) + gda_stream_buffers_bytes(world));
    if (status == GDA_OK)
        status = gda_regions_allocate(&world->regions, host->device, control_bytes(world, host),
                                      &host->control);
    if (status != GDA_OK)
        return status;
    kernels->control = world->heap.mr;
    world->stream_buffers = (char *)kernels->control->memory.base + control_bytes(world, kernels);
    for (struct gda_side *side = world->sides; side < world->sides + GDA_SIDES; side++) {
        side->buffers = (char *)side->control->memory.base + GDA_PAGE;
        side->team_slots = side->buffers + pool_bytes(side);
        side->mr_releases = (uint32_t *)((char *)side->control->memory.base +
                                         control_bytes(world, side) - gda_mr_counter_bytes(world));
    }
    return GDA_OK;
}

/* A heap that fits only without the default stream buffers gets the smallest ones. */
gda_status gda_sides_create(gda_world *world)
{
    gda_status status = create(world);

    if (world->settings.stream_buffer_size || !world->settings.heap_size)
        return status;
    status = gda_mesh_agree(world->mesh, status);
    if (status == GDA_OK || gda_mesh_is_broken(world->mesh))
        return status;
    gda_regions_destroy(&world->regions);
    world->settings.stream_buffer_size = 1;
    status = create(world);
    if (gda_mesh_agree(world->mesh, status) == GDA_OK && world->env.my_pe == 0)
        gda_log(GDA_LOG_WARN, "the stream buffers do not fit beside the heap, so large collectives "
                              "on streams will be slow. Lower ROCSHMEM_HEAP_SIZE, or set "
                              "ROCSHMEM_STREAM_BUFFER_SIZE");
    return status;
}
