/* The calls of <gdashmem/ep.h>. Addresses and streams are integers. */
#include "world.hpp"

#include <gdashmem/ep.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <utility>

namespace
{

/* Converts to any pointer. */
struct Address {
    uintptr_t value;

    template <typename T> operator T *() const
    {
        return reinterpret_cast<T *>(value);
    }
};

/* Garbage collection leaves it alone, since destroying it is collective. */
class Experts
{
  public:
    Experts(World &owner, const gda_ep_config &config) : world(owner)
    {
        gda_ep *created = nullptr;

        world.block_collectively([&](gda_world *handle) {
            return gda_ep_create(handle, &config, sizeof(config), &created);
        });
        ep = created;
        local_experts = (config.experts - 1) / gda_n_pes(gda_world_ctx(world.get())) + 1;
    }

    void destroy()
    {
        gda_ep *gone = std::exchange(ep, nullptr);

        world.block_collectively([=](gda_world *) { return gda_ep_destroy(gone); });
    }

    /* A call that waits. */
    template <typename Call> void block(Call call)
    {
        check(world.block([&](gda_world *) { return call(ep); }));
    }

    /* Unlike World::enqueue, it goes on after a rank has died. */
    template <typename Call> void enqueue(uintptr_t stream, Call call)
    {
        gda_status status;

        if (world.is_on_cpu)
            return block([&](gda_ep *) {
                status = call(ep, nullptr);
                return status == GDA_OK ? gda_stream_synchronize(nullptr) : status;
            });
        world.admit(Address{stream});
        {
            nb::gil_scoped_release release; /* a launch blocks while the GPU's queue is full */
            status = call(ep, Address{stream});
        }
        check(status);
    }

    size_t local_experts;

  private:
    World &world;
    gda_ep *ep;
};

void configure(gda_ep_config *self, gda_ep_mode mode, unsigned experts, unsigned hidden,
               unsigned top_k, unsigned tokens, uint64_t timeout_ns, uintptr_t error_flag)
{
    *self = {};
    self->mode = mode;
    self->experts = experts;
    self->hidden = hidden;
    self->max_top_k = top_k;
    self->max_tokens = tokens;
    self->timeout_ns = timeout_ns;
    self->error_flag = Address{error_flag};
}

size_t heap_bytes(const gda_ep_config &self, const World &world)
{
    size_t bytes = 0;

    check(gda_ep_heap_bytes(world.get(), &self, sizeof(self), &bytes));
    return bytes;
}

void dispatch(Experts &self, unsigned slot, bool send_only, unsigned tokens, unsigned top_k,
              uintptr_t x, uintptr_t experts, gda_ep_format format, gda_ep_scales scale_format,
              uintptr_t rows, uintptr_t scales, uintptr_t counts, uintptr_t totals,
              uintptr_t stream)
{
    gda_ep_dispatch_args args = {slot,           send_only,        tokens,          top_k,
                                 Address{x},     Address{experts}, nullptr,         format,
                                 scale_format,   Address{rows},    Address{scales}, Address{counts},
                                 Address{totals}};

    self.enqueue(stream, [&](gda_ep *ep, gda_stream on) { return gda_ep_dispatch(ep, &args, on); });
}

void combine(Experts &self, unsigned slot, bool send_only, bool in_place, uintptr_t rows,
             uintptr_t weights, uintptr_t out, uintptr_t stream)
{
    gda_ep_combine_args args = {slot,          send_only,        in_place,
                                Address{rows}, Address{weights}, Address{out}};

    self.enqueue(stream, [&](gda_ep *ep, gda_stream on) { return gda_ep_combine(ep, &args, on); });
}

void receive(Experts &self, unsigned slot, uintptr_t stream)
{
    self.enqueue(stream, [&](gda_ep *ep, gda_stream on) { return gda_ep_receive(ep, slot, on); });
}

std::pair<gda_ep_plan, std::vector<uint32_t>>
plan(Experts &self, uintptr_t experts, unsigned tokens, unsigned top_k, uintptr_t stream)
{
    std::vector<uint32_t> expert_rows(self.local_experts);
    gda_ep_plan made = {};

    self.block([&](gda_ep *ep) {
        return gda_ep_prefill_plan(ep, Address{experts}, tokens, top_k, &made, expert_rows.data(),
                                   Address{stream});
    });
    return {made, expert_rows};
}

void prefill_dispatch(Experts &self, const gda_ep_plan &made, gda_ep_format format, uintptr_t x,
                      uintptr_t scales, unsigned scale_words, uintptr_t weights, uintptr_t routing,
                      uintptr_t rows, uintptr_t row_scales, uintptr_t row_experts,
                      uintptr_t row_weights, uintptr_t stream)
{
    gda_ep_prefill_args args = {format,
                                Address{x},
                                Address{scales},
                                scale_words,
                                Address{weights},
                                Address{routing},
                                Address{rows},
                                Address{row_scales},
                                Address{row_experts},
                                Address{row_weights}};

    self.enqueue(stream, [&](gda_ep *ep, gda_stream on) {
        return gda_ep_prefill_dispatch(ep, &made, &args, on);
    });
}

void prefill_combine(Experts &self, const gda_ep_plan &made, uintptr_t routing, uintptr_t rows,
                     uintptr_t out, uintptr_t stream)
{
    self.enqueue(stream, [&](gda_ep *ep, gda_stream on) {
        return gda_ep_prefill_combine(ep, &made, Address{routing}, Address{rows}, Address{out}, on);
    });
}

void set_groups(Experts &self, unsigned groups)
{
    self.enqueue(0, [&](gda_ep *ep, gda_stream) { return gda_ep_set_groups(ep, groups); });
}

void mask(Experts &self, int rank, bool masked, uintptr_t stream)
{
    self.enqueue(stream,
                 [&](gda_ep *ep, gda_stream on) { return gda_ep_mask(ep, rank, masked, on); });
}

void query_masks(Experts &self, uintptr_t masks, uintptr_t stream)
{
    self.enqueue(stream, [&](gda_ep *ep, gda_stream on) {
        return gda_ep_query_masks(ep, Address{masks}, on);
    });
}

void raise_error(Experts &self, uintptr_t stream)
{
    self.block([&](gda_ep *ep) { return gda_ep_error(ep, Address{stream}); });
}

} // namespace

void bind_experts(nb::module_ &module)
{
    nb::enum_<gda_ep_mode>(module, "ExpertMode")
        .value("LATE_WEIGHTS", GDA_EP_DECODE_LATE_WEIGHTS)
        .value("PREFILL", GDA_EP_PREFILL);
    nb::enum_<gda_ep_format>(module, "RowFormat")
        .value("bfloat16", GDA_EP_BF16)
        .value("float8_e4m3fn", GDA_EP_E4M3)
        .value("float8_e4m3fnuz", GDA_EP_E4M3_FNUZ);
    nb::enum_<gda_ep_scales>(module, "ScaleFormat")
        .value("FLOAT", GDA_EP_SCALES_FLOAT)
        .value("POWER_OF_TWO", GDA_EP_SCALES_POWER_OF_TWO)
        .value("UE8M0", GDA_EP_SCALES_UE8M0);
    nb::class_<gda_ep_config>(module, "ExpertConfig")
        .def("__init__", configure)
        .def("heap_bytes", heap_bytes);
    nb::class_<gda_ep_plan>(module, "Plan")
        .def_ro("rows", &gda_ep_plan::rows)
        .def_ro("routing_bytes", &gda_ep_plan::routing_bytes);
    nb::class_<Experts>(module, "Experts")
        .def(nb::init<World &, const gda_ep_config &>(), nb::keep_alive<1, 2>())
        .def("destroy", &Experts::destroy)
        .def("dispatch", dispatch)
        .def("combine", combine)
        .def("receive", receive)
        .def("plan", plan)
        .def("prefill_dispatch", prefill_dispatch)
        .def("prefill_combine", prefill_combine)
        .def("set_groups", set_groups)
        .def("mask", mask)
        .def("query_masks", query_masks)
        .def("raise_error", raise_error)
        .def("clear", [](Experts &self) { self.block(gda_ep_clear); });
}
