/* A world as Python holds it, and how a call into the library waits and fails. */
#ifndef PYTHON_NATIVE_WORLD_HPP
#define PYTHON_NATIVE_WORLD_HPP

#include "throttle.hpp"

#include <gdashmem/bindings.h>
#include <nanobind/nanobind.h>

#include <functional>
#include <mutex>

namespace nb = nanobind;

/* Unless GDA_OK, raises what a pending signal's handler raises, or else gdashmem.Error. */
void check(gda_status status);

/* Runs a blocking call without the GIL. On the main thread, Ctrl-C interrupts it. */
gda_status interruptible(const std::function<gda_status()> &call);

/* Garbage collection leaves the world open, since finalizing is collective. */
class World
{
  public:
    explicit World(gda_world *world);

    /* Raises if the world is closed, or belongs to the process that forked this one. */
    gda_world *get() const;
    bool is_open() const;
    void close();

    /* A blocking host call. The library takes collective ones from one thread at a time. */
    gda_status block(const std::function<gda_status(gda_world *)> &call);
    void block_collectively(const std::function<gda_status(gda_world *)> &call);

    /*
     * Makes a stream call. The cpu device's arrays know no streams, so there it ignores `stream`,
     * and returns when the call has finished.
     */
    void enqueue(uintptr_t stream, const std::function<gda_status(gda_world *, gda_stream)> &call);

    /* For a stream call on a GPU that does not go through `enqueue`. */
    void admit(gda_stream stream);

    /* Runs signal handlers meanwhile. If one raises, the world is aborted to end the kernels. */
    void synchronize(gda_stream stream);

    void abort(const char *why);

    /* As `check`. The second is for a GDA_API call, which leaves its message in the world. */
    void check_call(gda_status status);
    void check_verb(gda_status status);

    const bool is_on_cpu;
    bool is_failure_known = false; /* it was raised here, or this rank caused it */

  private:
    class Use;

    gda_status await(gda_stream stream, uint64_t timeout_ns);

    gda_world *handle;
    const unsigned forks_at_init;
    unsigned users = 0; /* calls in progress; the GIL guards it */
    std::mutex collective_lock;
    Throttle throttle;
};

void bind_arrays(nb::module_ &module, nb::class_<World> &world);
void bind_experts(nb::module_ &module);
void bind_regions(nb::class_<World> &world);
void bind_streams(nb::module_ &module, nb::class_<World> &world);

#endif
