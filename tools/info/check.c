/*
 * gdashmem-info --check. Starts a job with the current settings, and then with each provider alone.
 * Each time, every PE runs writes, reads and atomics against the next PE, from the host and from a
 * kernel. Where only rails are connected, that is the next PE on its rail.
 */
#include <gdashmem/info.h>
#include <gdashmem/kernel.h>
#include <gdashmem/verbs.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WORDS = 32 * 1024 + 3, /* many packets, and a short last one */
    ADDS = 3000,           /* more than a ring of the default size holds */
    LINE_BYTES = 2048,
};

enum step {
    WRITE,
    ARRIVAL,
    READ,
    ADD,
    FETCH_ADD,
    COMPARE_SWAP,
    DONE,
};

static const char *const step_names[] = {
    "write with signal", "wait for the signal", "read", "add",
    "64-bit fetch-add",  "32-bit compare-swap",
};

struct buffers {
    uint64_t source[WORDS], written[WORDS], read[WORDS];
    uint64_t signal, counter;
    uint32_t halves[2];
    uint32_t step;   /* the first that failed, or DONE */
    uint32_t status; /* GDA_OK if it gave a wrong value */
};

static bool on_rails;

struct trial {
    const gda_ctx *ctx;
    struct buffers *buffers;
    int next, previous;
};

/* Each queue reads a part, so that each of the PE's NICs is tried. */
GDA_SHARED_FN gda_status read_on_every_queue(struct trial trial)
{
    unsigned queues = gda_qp_count(trial.ctx);
    gda_status status = GDA_OK;

    for (unsigned i = 0; i < queues && status == GDA_OK; i++) {
        size_t start = WORDS * i / queues, words = WORDS * (i + 1) / queues - start;
        gda_qp *qp;

        status = gda_get_qp(trial.ctx, trial.next, i, &qp);
        if (status == GDA_OK)
            status = gda_read(qp, &trial.buffers->read[start], &trial.buffers->source[start],
                              words * sizeof(uint64_t), GDA_THREAD);
        if (status == GDA_OK)
            status = gda_quiet_qp(qp);
    }
    return status;
}

GDA_SHARED_FN gda_status run_step(struct trial trial, gda_qp *qp, unsigned step, bool *right)
{
    struct buffers *buffers = trial.buffers;
    gda_status status = GDA_OK;
    uint64_t old = 0;

    switch (step) {
    case WRITE:
        return gda_write_signal(qp, buffers->written, buffers->source, sizeof(buffers->source),
                                &buffers->signal, 1, GDA_SIGNAL_SET, GDA_THREAD);
    case ARRIVAL:
        return gda_wait_until(trial.ctx, &buffers->signal, 8, GDA_EQ, 1);
    case READ:
        return read_on_every_queue(trial);
    case ADD:
        for (unsigned i = 0; i < ADDS && status == GDA_OK; i++)
            status = gda_atomic_add(qp, &buffers->counter, 8, 0x100000001);
        return status == GDA_OK ? gda_quiet_qp(qp) : status;
    case FETCH_ADD:
        status = gda_atomic_fetch_add(qp, &buffers->counter, 8, 1, &old);
        *right = old == ADDS * 0x100000001;
        return status;
    default:
        status = gda_atomic_compare_swap(qp, &buffers->halves[1], 4, 0x01020304, 0x05060708, &old);
        *right = old == 0x01020304;
        return status;
    }
}

/* Gives the step that failed, or DONE. */
GDA_SHARED_FN unsigned run_steps(struct trial trial, uint32_t *status)
{
    unsigned step = WRITE;
    bool right = true;
    gda_qp *qp;

    *status = gda_get_qp(trial.ctx, trial.next, 0, &qp);
    while (*status == GDA_OK && step < DONE &&
           (*status = run_step(trial, qp, step, &right)) == GDA_OK && right)
        step++;
    return step;
}

GDA_KERNEL(in_kernel, struct trial, trial)
{
    trial.buffers->step = run_steps(trial, &trial.buffers->status);
}

static uint64_t word_of(int pe, unsigned i)
{
    return ((uint64_t)pe << 32 | i) * 0x9e3779b97f4a7c15 + 1;
}

/* Checks the buffers after all PEs are done. Returns what is wrong, or null. */
static const char *inspect(const struct buffers *buffers, struct trial trial)
{
    for (unsigned i = 0; i < WORDS; i++) {
        if (buffers->written[i] != word_of(trial.previous, i))
            return "a write delivered wrong bytes";
        if (buffers->read[i] != word_of(trial.next, i))
            return "a read delivered wrong bytes";
    }
    if (buffers->counter != ADDS * 0x100000001 + 1 || buffers->halves[0] ||
        buffers->halves[1] != 0x05060708)
        return "an atomic left a wrong value";
    return NULL;
}

static bool describe_problem(gda_world *world, const char *what, gda_status status, char *line)
{
    char cause[LINE_BYTES / 2] = "it fetched a wrong value";

    if (status != GDA_OK && gda_world_error(world, cause, sizeof(cause)) == GDA_OK)
        snprintf(cause, sizeof(cause), "%s", gda_last_error());
    snprintf(line, LINE_BYTES, "%s: %s", what, cause);
    return false;
}

/* False, with the reason in `line`, unless everything arrived. */
static bool exercise(gda_world *world, struct trial trial, bool from_kernel, char *line)
{
    static struct buffers copy;
    int me = gda_my_pe(trial.ctx);
    gda_status status = gda_malloc(world, sizeof(copy), (void **)&trial.buffers);
    const char *wrong;

    memset(&copy, 0, sizeof(copy));
    for (unsigned i = 0; i < WORDS; i++)
        copy.source[i] = word_of(me, i);
    copy.halves[1] = 0x01020304;
    if (status != GDA_OK || (status = gda_memcpy(trial.buffers, &copy, sizeof(copy))) != GDA_OK ||
        (status = gda_barrier(trial.ctx, GDA_THREAD)) != GDA_OK)
        return describe_problem(world, "the first barrier", status, line);

    if (!from_kernel)
        copy.step = run_steps(trial, &copy.status);
    else if ((status = gda_launch(&in_kernel, gda_grid(1, 1), &trial)) != GDA_OK ||
             (status = gda_memcpy(&copy, trial.buffers, sizeof(copy))) != GDA_OK)
        return describe_problem(world, "the launch", status, line);
    if (copy.step != DONE)
        return describe_problem(world, step_names[copy.step], (gda_status)copy.status, line);

    if ((status = gda_barrier(trial.ctx, GDA_THREAD)) != GDA_OK ||
        (status = gda_memcpy(&copy, trial.buffers, sizeof(copy))) != GDA_OK)
        return describe_problem(world, "the last barrier", status, line);
    wrong = inspect(&copy, trial);
    snprintf(line, LINE_BYTES, "%s", wrong ? wrong : "");
    return !wrong;
}

/* The nearest PE in that direction, which on rails must be on another host. It may be `me`. */
static int find_neighbour(gda_world *world, int me, int n_pes, int step)
{
    int pe = me, host = gda_host_of(world, me);
    bool skips = false;

    for (int i = 0; i < n_pes && on_rails && !skips; i++)
        skips = !gda_provider_name(world, i) || gda_host_of(world, i) != host;
    do
        pe = (pe + n_pes + step) % n_pes;
    while (skips && pe != me && (!gda_provider_name(world, pe) || gda_host_of(world, pe) == host));
    return pe;
}

/*
 * Returns false if init fails. That happens on all PEs alike, so only PE 0 reports it. A failure
 * after init ends the process.
 */
static bool check(const char *name, int me, int n_pes)
{
    struct trial trial = GDA_ZERO;
    char line[LINE_BYTES];
    gda_world *world;
    int next;

    if (gda_init(NULL, &world) != GDA_OK) {
        if (me == 0)
            printf("  %-8s refused  %s\n", name, gda_last_error());
        return false;
    }
    trial.ctx = gda_world_ctx(world);
    trial.next = next = find_neighbour(world, me, n_pes, 1);
    trial.previous = find_neighbour(world, me, n_pes, -1);
    for (int from_kernel = 0; from_kernel < 2; from_kernel++) {
        if (!exercise(world, trial, from_kernel, line)) {
            printf("  %-8s FAILED   PE %d to PE %d over %s, from %s: %s\n", name, me, next,
                   gda_provider_name(world, next), from_kernel ? "a kernel" : "the host", line);
            _exit(EXIT_FAILURE);
        }
    }
    printf("  %-8s ok       PE %d to PE %d over %s, from the host and from a kernel\n", name, me,
           next, gda_provider_name(world, next));
    if (gda_finalize(world) == GDA_OK)
        return true;
    printf("  %-8s FAILED   PE %d, at the end: %s\n", name, me, gda_last_error());
    _exit(EXIT_FAILURE);
}

#define NAME_OF(name, kind) #name,

int main(void)
{
    static const char *const providers[] = {GDA_PROVIDERS(NAME_OF)};
    int me = 0, n_pes = 1, devices;
    const char *peers;
    bool job_works;

    /* The library's notes on NICs and fallbacks belong to the report. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    if (gda_job_rank(&me, &n_pes) != GDA_OK || gda_device_count(&devices) != GDA_OK ||
        gda_device_select(me % devices) != GDA_OK) {
        printf("The check cannot start: %s\n", gda_last_error());
        return EXIT_FAILURE;
    }
    if (me == 0) {
        gda_print_info(stdout);
        printf("\nCheck of %d PEs on the %s device\n", n_pes, gda_device_name());
    }
    setenv("ROCSHMEM_TIMEOUT", "30", 0);
    /* The check needs the host's queues, and a ring of PEs. */
    unsetenv("ROCSHMEM_HOST_QUEUES");
    peers = getenv("ROCSHMEM_PEERS");
    on_rails = peers && strcasestr(peers, "rail");
    setenv("ROCSHMEM_PEERS", on_rails ? "rail" : "all", 1);
    job_works = check("as set", me, n_pes);

    setenv("ROCSHMEM_DEBUG_LEVEL", "info", 0);
    for (size_t i = 0; i < sizeof(providers) / sizeof(*providers); i++) {
        setenv("ROCSHMEM_PROVIDER", providers[i], 1);
        check(providers[i], me, n_pes);
    }
    /*
     * If init failed, only PE 0 exits with an error. Otherwise the launcher might kill it before it
     * has printed the reason.
     */
    if (me == 0)
        puts(job_works ? "A job works with these settings."
                       : "No job can start with these settings.");
    return job_works || me ? EXIT_SUCCESS : EXIT_FAILURE;
}
