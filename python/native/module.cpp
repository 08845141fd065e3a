/* The extension module: devices, init and teams. Addresses, streams and teams are integers. */
#include "world.hpp"

#include <gdashmem/info.h>
#include <gdashmem/streams.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

using namespace nb::literals;

namespace
{

gda_team to_team(uintptr_t team)
{
    return reinterpret_cast<gda_team>(team);
}

nb::bytes unique_id()
{
    gda_unique_id id;

    check(gda_get_unique_id(&id));
    return nb::bytes(&id, sizeof(id));
}

std::pair<int, int> job_rank()
{
    int rank = 0, size = 1;

    check(interruptible([&] { return gda_job_rank(&rank, &size); }));
    return {rank, size};
}

int device_count()
{
    int count;

    check(gda_device_count(&count));
    return count;
}

const char *select_device(int index)
{
    check(gda_device_select(index));
    const char *name = gda_device_name();

    check(name ? GDA_OK : GDA_ERR_DEVICE);
    return name;
}

void open_world(World *self, const std::optional<nb::bytes> &id, int rank, int size,
                const std::string &settings, const std::vector<int> &peers)
{
    gda_world_options options = {};
    gda_init_attr attr = {rank, size, {}};
    const gda_init_attr *given = id ? &attr : nullptr;
    gda_world *world = nullptr;

    if (id && id->size() != sizeof(attr.id))
        throw nb::value_error("the unique id has the wrong length. Pass what unique_id() gave");
    if (id)
        memcpy(&attr.id, id->c_str(), sizeof(attr.id));
    options.settings = settings.c_str();
    options.peers = peers.empty() ? nullptr : peers.data();
    options.peer_count = peers.size();
    check(interruptible(
        [&] { return gda_init_with_options(given, &options, sizeof(options), &world); }));
    new (self) World(world);
}

/* Of all ranks' values. It needs no queues, and is a barrier too. */
size_t largest(World &self, size_t value)
{
    std::vector<size_t> all(gda_team_size(self.get(), GDA_TEAM_WORLD), value);

    self.block_collectively([&](gda_world *world) {
        return gda_bootstrap_allgather(world, GDA_OK, all.data(), sizeof(value));
    });
    return *std::max_element(all.begin(), all.end());
}

uintptr_t split(World &self, uintptr_t parent, int start, int stride, int size)
{
    gda_team team = GDA_TEAM_INVALID;

    self.block_collectively([&](gda_world *world) {
        return gda_team_split(world, to_team(parent), start, stride, size, &team);
    });
    return reinterpret_cast<uintptr_t>(team);
}

void destroy_team(World &self, uintptr_t team)
{
    self.block_collectively(
        [=](gda_world *world) { return gda_team_destroy(world, to_team(team)); });
}

nb::list members(const World &self, uintptr_t team)
{
    nb::list pes;

    for (int rank = 0; rank < gda_team_size(self.get(), to_team(team)); rank++)
        pes.append(gda_team_pe(self.get(), to_team(team), rank));
    return pes;
}

} // namespace

NB_MODULE(_native, module)
{
    nb::class_<World> world(module, "World");

    /* Arrays may be alive when the interpreter ends. */
    nb::set_leak_warnings(false);
    module.attr("VERSION") = GDA_VERSION;
    module.attr("TEAM_WORLD") = reinterpret_cast<uintptr_t>(GDA_TEAM_WORLD);
    module.attr("TEAM_SHARED") = reinterpret_cast<uintptr_t>(GDA_TEAM_SHARED);
    module.def("unique_id", unique_id)
        .def("job_rank", job_rank)
        .def("device_count", device_count)
        .def("select_device", select_device);

    world.def("__init__", open_world, "id"_a.none(), "rank"_a, "size"_a, "settings"_a, "peers"_a)
        .def("largest", largest)
        .def("close", &World::close)
        .def("is_open", &World::is_open)
        .def("split", split)
        .def("destroy_team", destroy_team)
        .def("members", members)
        .def("handle", [](const World &self) { return reinterpret_cast<uintptr_t>(self.get()); })
        .def("context",
             [](const World &self) {
                 return reinterpret_cast<uintptr_t>(gda_world_ctx(self.get()));
             })
        .def("rank", [](const World &self,
                        uintptr_t team) { return gda_team_rank(self.get(), to_team(team)); })
        .def("provider",
             [](const World &self, int pe) { return gda_provider_name(self.get(), pe); })
        .def("abort", &World::abort)
        .def_ro("is_failure_known", &World::is_failure_known)
        .def("synchronize", [](World &self, uintptr_t stream) {
            self.synchronize(reinterpret_cast<gda_stream>(stream));
        });
    bind_arrays(module, world);
    bind_experts(module);
    bind_regions(world);
    bind_streams(module, world);
}
