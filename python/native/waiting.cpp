/* Errors, the GIL, signals and forks. */
#include "world.hpp"

#include <csignal>
#include <cstring>
#include <memory>
#include <pthread.h>
#include <string>
#include <sys/syscall.h>
#include <unistd.h>

namespace
{

constexpr uint64_t signal_period_ns = 20'000'000;
constexpr uint64_t abort_grace_ns = 5'000'000'000; /* for kernels that do not watch the world */

unsigned forks;
volatile int interrupted;
struct sigaction previous_action;

__attribute__((constructor)) void watch_forks()
{
    pthread_atfork(nullptr, nullptr, [] { forks++; });
}

void on_interrupt(int number, siginfo_t *info, void *context)
{
    interrupted = 1;
    if (previous_action.sa_flags & SA_SIGINFO)
        previous_action.sa_sigaction(number, info, context);
    else
        previous_action.sa_handler(number);
}

/*
 * Python's own handler only takes a note for the interpreter. This one also tells the library.
 * Once Triton has compiled a kernel the handler is LLVM's, which puts Python's back and raises the
 * signal again. It must not be restored then, as a second run would end the process.
 */
class InterruptHook
{
  public:
    InterruptHook()
    {
        struct sigaction action = {};

        sigaction(SIGINT, nullptr, &action);
        is_set = syscall(SYS_gettid) == getpid() && action.sa_handler != SIG_DFL &&
                 action.sa_handler != SIG_IGN;
        if (!is_set)
            return;
        interrupted = 0;
        previous_action = action;
        action.sa_sigaction = on_interrupt;
        action.sa_flags |= SA_SIGINFO;
        sigaction(SIGINT, &action, nullptr);
        gda_set_interrupt_flag(&interrupted);
    }

    ~InterruptHook()
    {
        struct sigaction action = {};

        if (!is_set)
            return;
        gda_set_interrupt_flag(nullptr);
        sigaction(SIGINT, nullptr, &action);
        if (action.sa_sigaction == on_interrupt)
            sigaction(SIGINT, &previous_action, nullptr);
    }

  private:
    bool is_set;
};

[[noreturn]] void raise_error(gda_status status, const std::string &message)
{
    nb::object type = nb::module_::import_("gdashmem._errors").attr("Error");
    nb::object text = nb::bytes(message.c_str()).attr("decode")("utf-8", "replace");

    PyErr_SetObject(type.ptr(), type(text, gda_status_name(status)).ptr());
    throw nb::python_error();
}

} // namespace

void check(gda_status status)
{
    if (status == GDA_OK)
        return;
    std::string message = gda_last_error();

    if (PyErr_CheckSignals())
        throw nb::python_error();
    raise_error(status, message);
}

gda_status interruptible(const std::function<gda_status()> &call)
{
    InterruptHook hook;

    if (PyErr_CheckSignals()) /* one that came just before the hook */
        throw nb::python_error();
    nb::gil_scoped_release release;

    return call();
}

/* Keeps other threads from closing the world while this one is without the GIL. */
class World::Use
{
  public:
    explicit Use(World &used) : world(used.get()), users(used.users)
    {
        users++;
    }

    ~Use()
    {
        users--;
    }

    gda_world *const world;

  private:
    unsigned &users;
};

World::World(gda_world *world)
    : is_on_cpu(strcmp(gda_device_name(), "cpu") == 0), handle(world), forks_at_init(forks),
      throttle(world)
{
}

bool World::is_open() const
{
    return handle && forks == forks_at_init;
}

gda_world *World::get() const
{
    if (forks != forks_at_init)
        raise_error(GDA_ERR_INVALID, "the world belongs to the process that forked this one. "
                                     "Make the call there");
    if (!handle)
        raise_error(GDA_ERR_INVALID, "the world is closed. Call gdashmem.init for another");
    return handle;
}

void World::abort(const char *why)
{
    check(gda_world_abort(get(), why));
    is_failure_known = true;
}

void World::check_call(gda_status status)
{
    is_failure_known |= status != GDA_OK && !gda_status_is_refusal(status);
    check(status);
}

void World::check_verb(gda_status status)
{
    char message[1024] = "";

    if (status == GDA_OK)
        return;
    if (PyErr_CheckSignals())
        throw nb::python_error();
    is_failure_known |= !gda_status_is_refusal(status);
    gda_world_error(get(), message, sizeof(message));
    raise_error(status, *message ? message : gda_status_name(status));
}

void World::close()
{
    gda_world *world = handle;

    if (!is_open())
        return;
    if (users)
        raise_error(GDA_ERR_INVALID, "another thread is in a call on this world. Let it return, "
                                     "or end it with abort(), before closing");
    handle = nullptr;
    throttle.close();
    check(interruptible([=] {
        gda_device_synchronize(); /* its failure would be sticky, and the program's to find */
        return gda_finalize(world);
    }));
}

gda_status World::block(const std::function<gda_status(gda_world *)> &call)
{
    Use use(*this);

    return interruptible([&] { return call(use.world); });
}

void World::block_collectively(const std::function<gda_status(gda_world *)> &call)
{
    check_call(block([&](gda_world *world) {
        std::lock_guard<std::mutex> guard(collective_lock);

        return call(world);
    }));
}

gda_status World::await(gda_stream stream, uint64_t timeout_ns)
{
    nb::gil_scoped_release release;

    return gda_world_await_stream(handle, stream, timeout_ns);
}

void World::synchronize(gda_stream stream)
{
    Use use(*this);
    gda_status status;

    while ((status = await(stream, signal_period_ns)) == GDA_AGAIN) {
        if (!PyErr_CheckSignals())
            continue;
        abort("it was interrupted");
        await(stream, abort_grace_ns);
        throw nb::python_error();
    }
    check_call(status);
}

void World::admit(gda_stream stream)
{
    Use use(*this);

    throttle.admit(stream);
}

void World::enqueue(uintptr_t stream,
                    const std::function<gda_status(gda_world *, gda_stream)> &call)
{
    Use use(*this);
    gda_stream target = reinterpret_cast<gda_stream>(stream);
    std::unique_ptr<void, decltype(&gda_stream_destroy)> own(nullptr, gda_stream_destroy);
    gda_status status;

    throttle.admit(target);
    check_call(gda_world_check(use.world));
    if (is_on_cpu) {
        /* A stream for each call, so that one thread's wait does not hold up another's signal. */
        check(gda_stream_create(&target));
        own.reset(target);
    }
    {
        nb::gil_scoped_release release; /* a launch blocks while the GPU's queue is full */

        status = call(use.world, target);
    }
    check(status);
    if (is_on_cpu)
        synchronize(target);
}
