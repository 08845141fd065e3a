/*
 * Moves a KV cache from a prefill server to decode servers, which come and go.
 *
 * Start one process. It is the prefill server, and starts the decoders itself. It shares a world of
 * two PEs with each, so one decoder's death touches no other. Each server allocates its own cache,
 * of its own size, and registers every layer as a memory region.
 *
 * In each round every decoder names free pages, and the prefill server writes a request's pages
 * into them: one list for each layer, and a signal after the last. In the second round decoder 0 is
 * killed while it waits. It starts again a round later.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for environ */
#endif

#include "example.h"

#include <gdashmem/regions.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PREFILL = 0, /* PE numbers in each world */
    DECODER = 1,

    MAX_DECODERS = 16,
    KILLED_IN = 1, /* rounds */
    BACK_IN = 3,
};

#define PATIENCE_NS (UINT64_C(30) * 1000 * 1000 * 1000)

static unsigned layers = 80, pages = 16, page_words = 1024, decoders = 3, rounds = 5;

/* One allocation, as from a framework: [layer][page][word], and then a word for signals. */
struct cache {
    uint32_t *words;
    unsigned pages;
};

/* Control messages go through a socket. A real server would use its RPC system. */
static bool tell(int socket, const void *message, size_t bytes)
{
    return send(socket, message, bytes, MSG_NOSIGNAL) == (ssize_t)bytes;
}

static bool hear(int socket, void *message, size_t bytes)
{
    return recv(socket, message, bytes, MSG_WAITALL) == (ssize_t)bytes;
}

GDA_SHARED_FN uint32_t word_of(unsigned round, size_t place)
{
    return (uint32_t)(place * 2654435761u) ^ (round + 1) << 20;
}

static size_t layer_words(struct cache cache)
{
    return (size_t)cache.pages * page_words;
}

static uint64_t *signal_of(struct cache cache)
{
    return (uint64_t *)(cache.words + (layers * layer_words(cache) + 1) / 2 * 2);
}

static struct cache allocate_cache(unsigned page_count)
{
    struct cache cache = {NULL, page_count};

    must(gda_device_malloc(4 * layers * layer_words(cache) + 16, (void **)&cache.words));
    return cache;
}

static gda_mr_handle register_layer(gda_world *world, struct cache cache, unsigned layer,
                                    unsigned access)
{
    gda_mr_handle mr;

    must(gda_mr_register(world, cache.words + layer * layer_words(cache), 4 * layer_words(cache),
                         access, &mr));
    return mr;
}

/* The prefill server's cache has 2 * pages + 1 pages, and a request has every other one. */
static unsigned source_page(unsigned decoder, unsigned i)
{
    return (2 * i + decoder) % (2 * pages + 1);
}

static gda_world *join(int my_pe, const gda_unique_id *id)
{
    struct gda_init_attr attr = {my_pe, 2, *id};
    struct gda_world_options options = GDA_ZERO;
    gda_world *world;

    options.heap_size = GDA_NO_HEAP;
    options.qp_count = 1;
    options.buffer_count = 16;
    options.timeout_ns = PATIENCE_NS;
    must(gda_init_with_options(&attr, &options, sizeof(options), &world));
    return world;
}

/* The decoder */

static void offer(gda_world *world, gda_mr_handle mr)
{
    char descriptor[GDA_MAX_DESCRIPTOR] = "";
    size_t bytes;

    must(gda_mr_export(world, mr, descriptor, sizeof(descriptor), &bytes));
    require(tell(STDIN_FILENO, descriptor, sizeof(descriptor)), "the prefill server has gone");
}

/* Updates `expected` with the request's pages, and compares the whole cache with it. */
static bool is_correct(struct cache cache, uint32_t *expected, unsigned number, unsigned round,
                       const unsigned *free_pages)
{
    size_t words = layers * layer_words(cache);
    uint32_t *seen = (uint32_t *)host_zeros(words, 4);
    bool equal;

    for (size_t layer = 0; layer < layers; layer++) {
        for (unsigned i = 0; i < pages; i++) {
            size_t to = (layer * cache.pages + free_pages[i]) * page_words;
            size_t from = (layer * (2 * pages + 1) + source_page(number, i)) * page_words;

            for (unsigned word = 0; word < page_words; word++)
                expected[to + word] = word_of(round, from + word);
        }
    }
    must(gda_memcpy(seen, cache.words, 4 * words));
    equal = memcmp(seen, expected, 4 * words) == 0;
    free(seen);
    return equal;
}

static void decode(void)
{
    unsigned *free_pages = (unsigned *)host_zeros(pages, sizeof(unsigned)), number, round;
    gda_mr_handle signal;
    struct cache cache;
    uint32_t *expected;
    gda_unique_id id;
    gda_world *world;
    int devices;

    require(hear(STDIN_FILENO, &number, sizeof(number)) && hear(STDIN_FILENO, &id, sizeof(id)),
            "only the prefill server can start a decoder");
    must(gda_device_count(&devices));
    must(gda_device_select((int)(number + 1) % devices));
    cache = allocate_cache(3 * (pages + number) + 1);
    expected = (uint32_t *)host_zeros(layers * layer_words(cache), 4);
    world = join(DECODER, &id);
    for (unsigned layer = 0; layer < layers; layer++)
        offer(world, register_layer(world, cache, layer, GDA_ACCESS_REMOTE_WRITE));
    must(gda_mr_register(world, signal_of(cache), 8, GDA_ACCESS_REMOTE_WRITE, &signal));
    offer(world, signal);

    while (hear(STDIN_FILENO, &round, sizeof(round))) {
        bool correct;

        for (unsigned i = 0; i < pages; i++)
            free_pages[i] = (3 * (pages - i) + 5 * round) % cache.pages;
        tell(STDIN_FILENO, free_pages, pages * sizeof(unsigned));
        require(gda_wait_for(gda_world_ctx(world), signal_of(cache), 8, GDA_EQ, round + 1, PREFILL,
                             PATIENCE_NS) == GDA_OK,
                "no pages came");
        correct = is_correct(cache, expected, number, round, free_pages);
        tell(STDIN_FILENO, &correct, sizeof(correct));
    }
    must(gda_finalize(world));
    must(gda_device_free(cache.words));
    free(expected);
    free(free_pages);
}

/* The prefill server */

struct session {
    pid_t pid;
    int socket;
    gda_world *world;              /* null while the decoder is down */
    gda_mr_handle *local, *remote; /* by layer. The remote signal comes last */
    struct gda_mr_piece *pieces, *pieces_on_device;
    gda_stream stream;
    gda_qp *qp;
    uint64_t index;
};

struct fill_args {
    uint32_t *words;
    size_t count;
    unsigned round;
};

/* Stands for the model. */
GDA_KERNEL(prefill_cache, struct fill_args, args)
{
    for (size_t i = gda_global_id(); i < args.count; i += gda_global_size())
        args.words[i] = word_of(args.round, i);
}

static void start_process(struct session *session, char **arguments)
{
    posix_spawn_file_actions_t actions;
    int ends[2];

    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "cannot make a socket");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    require(posix_spawn(&session->pid, "/proc/self/exe", &actions, NULL, arguments, environ) == 0,
            "cannot start a decoder");
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    session->socket = ends[0];
}

/* The same layers are registered in every decoder's world. */
static void open_session(struct session *session, unsigned number, struct cache cache,
                         char **arguments)
{
    char descriptor[GDA_MAX_DESCRIPTOR];
    gda_unique_id id;

    start_process(session, arguments);
    must(gda_get_unique_id(&id));
    tell(session->socket, &number, sizeof(number));
    tell(session->socket, &id, sizeof(id));
    session->world = join(PREFILL, &id);
    session->local = (gda_mr_handle *)host_zeros(2 * (size_t)layers + 1, sizeof(gda_mr_handle));
    session->remote = session->local + layers;
    session->pieces = (struct gda_mr_piece *)host_zeros(pages, sizeof(struct gda_mr_piece));
    must(gda_device_malloc(pages * sizeof(struct gda_mr_piece),
                           (void **)&session->pieces_on_device));
    must(gda_stream_create(&session->stream));
    must(gda_get_qp(gda_world_ctx(session->world), DECODER, 0, &session->qp));
    for (unsigned layer = 0; layer < layers; layer++)
        session->local[layer] = register_layer(session->world, cache, layer, 0);
    for (unsigned i = 0; i <= layers; i++) {
        require(hear(session->socket, descriptor, sizeof(descriptor)), "a decoder did not start");
        must(gda_mr_import(session->world, descriptor, sizeof(descriptor), &session->remote[i]));
    }
}

/* Finalize releases the world's regions, and does not wait for a dead peer. */
static bool close_session(struct session *session)
{
    gda_status finalized;
    int status;

    close(session->socket);
    must(gda_stream_destroy(session->stream));
    finalized = gda_finalize(session->world);
    session->world = NULL;
    waitpid(session->pid, &status, 0);
    must(gda_device_free(session->pieces_on_device));
    free(session->pieces);
    free(session->local);
    return finalized == GDA_OK && status == 0;
}

static void take_request(struct session *session, unsigned number, unsigned round)
{
    uint64_t page_bytes = 4 * (uint64_t)page_words;

    tell(session->socket, &round, sizeof(round));
    for (unsigned i = 0; i < pages; i++) {
        unsigned page;

        require(hear(session->socket, &page, sizeof(page)), "a decoder named no pages");
        session->pieces[i].remote_offset = page * page_bytes;
        session->pieces[i].local_offset = source_page(number, i) * page_bytes;
        session->pieces[i].bytes = page_bytes;
    }
    must(gda_memcpy(session->pieces_on_device, session->pieces,
                    pages * sizeof(struct gda_mr_piece)));
}

/* Even rounds post from the host, and odd ones from a stream. */
static gda_status send_pages(struct session *session, unsigned round)
{
    struct gda_list list = GDA_ZERO;
    gda_status status = GDA_OK;

    list.opcode = GDA_WR_WRITE;
    list.pieces = round % 2 ? session->pieces_on_device : session->pieces;
    list.count = pages;
    list.signal.value = round + 1;
    list.signal.op = GDA_SIGNAL_SET;
    for (unsigned layer = 0; layer < layers && status == GDA_OK; layer++) {
        list.remote = session->remote[layer];
        list.local = session->local[layer];
        list.signal.mr = layer == layers - 1 ? session->remote[layers] : 0;
        if (round % 2)
            status = gda_post_list_on_stream(session->world, &list, session->stream);
        else
            status = gda_post_list(session->qp, &list, GDA_THREAD, &session->index);
    }
    return status;
}

/* A server would do other work between the tests. */
static bool was_delivered(struct session *session, unsigned round)
{
    bool correct = false;
    gda_status status;

    do
        status = round % 2 ? gda_stream_query(session->stream)
                           : gda_test_cq(session->qp, session->index);
    while (status == GDA_AGAIN && usleep(100) == 0);
    if (status != GDA_OK || !hear(session->socket, &correct, sizeof(correct)))
        return false;
    require(correct, "a decoder's cache is wrong");
    return true;
}

static unsigned serve_round(struct session *sessions, unsigned round)
{
    gda_status sent[MAX_DECODERS] = {GDA_OK};
    bool delivered[MAX_DECODERS] = {false};
    unsigned served = 0;

    for (unsigned i = 0; i < decoders; i++) {
        if (!sessions[i].world)
            continue;
        take_request(&sessions[i], i, round);
        if (i == 0 && round == KILLED_IN)
            kill(sessions[i].pid, SIGKILL);
        sent[i] = send_pages(&sessions[i], round);
    }
    for (unsigned i = 0; i < decoders; i++) {
        delivered[i] = sessions[i].world && sent[i] == GDA_OK && was_delivered(&sessions[i], round);
        served += delivered[i];
    }
    /* Freeing GPU memory waits for every kernel, so worlds are closed between rounds. */
    must(gda_device_synchronize());
    for (unsigned i = 0; i < decoders; i++) {
        if (!sessions[i].world || delivered[i])
            continue;
        close_session(&sessions[i]);
        printf("round %u: lost decoder %u\n", round, i);
    }
    return served;
}

static void prefill(char **arguments)
{
    static struct session sessions[MAX_DECODERS];
    struct cache cache = allocate_cache(2 * pages + 1);
    unsigned served = 0;

    for (unsigned i = 0; i < decoders; i++)
        open_session(&sessions[i], i, cache, arguments);
    for (unsigned round = 0; round < rounds; round++) {
        struct fill_args args = {cache.words, layers * layer_words(cache), round};

        if (round == BACK_IN)
            open_session(&sessions[0], 0, cache, arguments);
        must(gda_launch(&prefill_cache, gda_grid(4, 256), &args));
        must(gda_device_synchronize());
        served += serve_round(sessions, round);
    }
    require(served == rounds * decoders - (BACK_IN - KILLED_IN), "a healthy decoder was lost");
    for (unsigned i = 0; i < decoders; i++)
        require(close_session(&sessions[i]), "a decoder did not end cleanly");
    must(gda_device_free(cache.words));
    printf("kv_cache: %u requests of %u layers arrived intact, and decoder 0 joined again\n",
           served, layers);
}

int main(int argc, char **argv)
{
    const struct example_option options[] = {{"layers", &layers},         {"pages", &pages},
                                             {"page_words", &page_words}, {"decoders", &decoders},
                                             {"rounds", &rounds},         {NULL, NULL}};

    read_options(argc, argv, options);
    require(decoders <= MAX_DECODERS && rounds > BACK_IN,
            "use at most 16 decoders, and at least 4 rounds");
    if (getenv("KV_CACHE_DECODER")) {
        decode();
    } else {
        setenv("KV_CACHE_DECODER", "1", 1);
        prefill(argv);
    }
    return EXIT_SUCCESS;
}
