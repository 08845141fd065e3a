/* Blocks of the symmetric heap, and DLPack in both directions. */
#include "world.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

namespace
{

using Type = std::pair<uint8_t, uint8_t>; /* DLPack's code, and bits */

/* The address of a new block, and an object that drops the block when it is collected. */
nb::tuple allocate(World &self, size_t bytes)
{
    gda_managed *block = nullptr;
    void *address = nullptr;

    self.block_collectively(
        [&](gda_world *world) { return gda_managed_alloc(world, bytes, &block, &address); });
    nb::capsule owner(
        block, [](void *held) noexcept { gda_managed_drop(static_cast<gda_managed *>(held)); });

    return nb::make_tuple(reinterpret_cast<uintptr_t>(address), owner);
}

uintptr_t on_peer(const World &self, uintptr_t address, size_t bytes, int pe)
{
    void *mapped;

    check(gda_managed_on_peer(self.get(), reinterpret_cast<void *>(address), bytes, pe, &mapped));
    return reinterpret_cast<uintptr_t>(mapped);
}

nb::ndarray<nb::array_api> view(uintptr_t address, const std::vector<size_t> &shape, Type type,
                                std::pair<int, int> device, nb::handle owner)
{
    return {reinterpret_cast<void *>(address), shape.size(), shape.data(), owner, nullptr,
            {type.first, type.second, 1},      device.first, device.second};
}

/* Address, shape, type, device and contiguity; or None if `object` is no such array. */
template <typename... Access> nb::object inspect(nb::handle object)
{
    nb::ndarray<Access...> array;
    bool is_contiguous = true;
    int64_t step = 1;

    if (object.is_none() || !nb::try_cast(object, array, false))
        return nb::none();
    for (size_t axis = array.ndim(); axis--; step *= array.shape_ptr()[axis])
        is_contiguous &= array.shape(axis) == 1 || array.stride(axis) == step;
    return nb::make_tuple(reinterpret_cast<uintptr_t>(array.data()),
                          std::vector(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                          Type(array.dtype().code, array.dtype().bits),
                          std::pair(array.device_type(), array.device_id()),
                          is_contiguous || !array.size());
}

} // namespace

void bind_arrays(nb::module_ &module, nb::class_<World> &world)
{
    module.def("view", view)
        .def("inspect", inspect<nb::ro>, nb::arg().none())
        .def("inspect_writable", inspect<>, nb::arg().none());
    world.def("allocate", allocate).def("on_peer", on_peer);
}
