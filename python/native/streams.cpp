/* The calls of <gdashmem/streams.h>, with the same arguments less the world. */
#include "world.hpp"

#include <gdashmem/streams.h>

#include <tuple>
#include <type_traits>

namespace
{

template <typename T> using FromPython = std::conditional_t<std::is_pointer_v<T>, uintptr_t, T>;

/* A method for a function whose first parameter is the world and whose last is the stream. */
template <typename... Parameters> auto method(gda_status (*function)(gda_world *, Parameters...))
{
    return [function](World &self, FromPython<Parameters>... given) {
        constexpr size_t last = sizeof...(Parameters) - 1;
        std::tuple<gda_world *, Parameters...> arguments(nullptr, Parameters(given)...);

        self.enqueue(std::get<last>(std::tuple(given...)),
                     [&](gda_world *world, gda_stream stream) {
                         std::get<0>(arguments) = world;
                         std::get<last + 1>(arguments) = stream;
                         return std::apply(function, arguments);
                     });
    };
}

gda_status clear(gda_world *, void *block, size_t bytes, gda_stream stream)
{
    return gda_memset_async(block, 0, bytes, stream);
}

/* On the host, so that Ctrl-C leaves the world in working order. */
void wait_on_host(World &self, uintptr_t word, gda_compare compare, uint64_t value)
{
    gda_status status;

    do {
        status = self.block([=](gda_world *world) {
            return gda_wait_until(gda_world_ctx(world), reinterpret_cast<void *>(word),
                                  sizeof(uint64_t), compare, value);
        });
    } while (status == GDA_ERR_INTERRUPTED);
    self.check_verb(status);
}

} // namespace

void bind_streams(nb::module_ &module, nb::class_<World> &world)
{
    nb::enum_<gda_datatype>(module, "Datatype")
        .value("int8", GDA_INT8)
        .value("uint8", GDA_UINT8)
        .value("int16", GDA_INT16)
        .value("uint16", GDA_UINT16)
        .value("int32", GDA_INT32)
        .value("uint32", GDA_UINT32)
        .value("int64", GDA_INT64)
        .value("uint64", GDA_UINT64)
        .value("float16", GDA_FLOAT16)
        .value("bfloat16", GDA_BFLOAT16)
        .value("float32", GDA_FLOAT32)
        .value("float64", GDA_FLOAT64);
    nb::enum_<gda_reduce_op>(module, "ReduceOp")
        .value("SUM", GDA_REDUCE_SUM)
        .value("MAX", GDA_REDUCE_MAX)
        .value("MIN", GDA_REDUCE_MIN)
        .value("PROD", GDA_REDUCE_PROD)
        .value("AND", GDA_REDUCE_AND)
        .value("OR", GDA_REDUCE_OR)
        .value("XOR", GDA_REDUCE_XOR);
    nb::enum_<gda_signal_op>(module, "SignalOp")
        .value("SET", GDA_SIGNAL_SET)
        .value("ADD", GDA_SIGNAL_ADD);
    nb::enum_<gda_compare>(module, "Compare")
        .value("EQ", GDA_EQ)
        .value("NE", GDA_NE)
        .value("GT", GDA_GT)
        .value("GE", GDA_GE)
        .value("LT", GDA_LT)
        .value("LE", GDA_LE);

    world.def("clear", method(clear))
        .def("put", method(gda_put_on_stream))
        .def("get", method(gda_get_on_stream))
        .def("put_signal", method(gda_put_signal_on_stream))
        .def("wait", method(gda_wait_until_on_stream))
        .def("wait_on_host", wait_on_host)
        .def("quiet", method(gda_quiet_on_stream))
        .def("barrier", method(gda_barrier_on_stream))
        .def("broadcast", method(gda_broadcast_on_stream))
        .def("all_gather", method(gda_allgather_on_stream))
        .def("all_to_all", method(gda_alltoall_on_stream))
        .def("all_reduce", method(gda_allreduce_on_stream))
        .def("reduce_scatter", method(gda_reduce_scatter_on_stream));
}
