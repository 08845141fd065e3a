/* The host's side of <gdashmem/regions.h>. */
#include "world.hpp"

#include <gdashmem/regions.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace
{

using Piece = std::tuple<uint64_t, uint64_t, uint64_t>; /* local offset, remote offset, bytes */
using Signal = std::tuple<gda_mr_handle, uint64_t, uint64_t, gda_signal_op>;

gda_mr_handle register_region(World &self, uintptr_t address, size_t bytes, bool writable)
{
    unsigned access = writable ? GDA_ACCESS_ALL : GDA_ACCESS_REMOTE_READ;
    gda_mr_handle mr = 0;

    check(self.block([&](gda_world *world) {
        return gda_mr_register(world, reinterpret_cast<void *>(address), bytes, access, &mr);
    }));
    return mr;
}

nb::bytes export_region(const World &self, gda_mr_handle mr)
{
    char descriptor[GDA_MAX_DESCRIPTOR];
    size_t bytes;

    check(gda_mr_export(self.get(), mr, descriptor, sizeof(descriptor), &bytes));
    return nb::bytes(descriptor, bytes);
}

gda_mr_handle import_region(World &self, const nb::bytes &descriptor)
{
    const char *data = descriptor.c_str();
    size_t bytes = descriptor.size();
    gda_mr_handle mr = 0;

    check(self.block([&](gda_world *world) { return gda_mr_import(world, data, bytes, &mr); }));
    return mr;
}

void release_region(World &self, gda_mr_handle mr)
{
    check(self.block([=](gda_world *world) { return gda_mr_release(world, mr); }));
}

std::tuple<int, size_t> query_region(const World &self, gda_mr_handle mr)
{
    gda_mr_info info;

    check(gda_mr_query(self.get(), mr, &info));
    return {info.pe, info.bytes};
}

void transfer(World &self, bool writes, gda_mr_handle local, gda_mr_handle remote,
              const std::vector<Piece> &given, const Signal &signal)
{
    int pe = std::get<0>(query_region(self, remote));
    std::vector<gda_mr_piece> pieces;
    gda_list list = {};

    pieces.reserve(given.size());
    for (auto [local_offset, remote_offset, bytes] : given)
        pieces.push_back({remote_offset, local_offset, bytes});
    list.opcode = writes ? GDA_WR_WRITE : GDA_WR_READ;
    list.remote = remote;
    list.local = local;
    list.pieces = pieces.data();
    list.count = pieces.size();
    std::tie(list.signal.mr, list.signal.offset, list.signal.value, list.signal.op) = signal;
    self.check_verb(self.block([&](gda_world *world) {
        gda_qp *qp;
        uint64_t index;
        gda_status status = gda_get_qp(gda_world_ctx(world), pe, 0, &qp);

        if (status == GDA_OK)
            status = gda_post_list(qp, &list, GDA_THREAD, &index);
        return status == GDA_OK ? gda_poll_cq(qp, index) : status;
    }));
}

} // namespace

void bind_regions(nb::class_<World> &world)
{
    world.def("register_region", register_region)
        .def("export_region", export_region)
        .def("import_region", import_region)
        .def("release_region", release_region)
        .def("query_region", query_region)
        .def("transfer", transfer);
}
