/*
 * The bootstrap's ports against stray clients and damaged messages. Everything here talks to
 * listeners of this process, on loopback, and no damaged address is ever connected to.
 */
#include "fuzz.h"

#include "bootstrap/links.h"
#include <gdashmem/util.h>

#include <errno.h>
#include <unistd.h>

#define TIMEOUT_NS UINT64_C(20000000000)

struct member {
    struct gda_membership membership;
    struct gda_mesh *mesh;
    gda_status status;
};

static struct gda_job_id open_rendezvous(struct gda_rendezvous **handle)
{
    struct gda_job_id job;
    gda_unique_id id;

    assert_int_equal(gda_rendezvous_start(gda_loopback_endpoint(), &id, handle), GDA_OK);
    memcpy(&job, &id, sizeof(job));
    return job;
}

static void *join(void *argument)
{
    struct member *member = argument;

    member->status = gda_mesh_join(&member->membership, TIMEOUT_NS, &member->mesh);
    return NULL;
}

static void *agree(void *argument)
{
    struct member *member = argument;

    member->status = gda_mesh_agree(member->mesh, GDA_OK);
    return NULL;
}

static void both(struct member pair[2], void *(*call)(void *))
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, call, &pair[1]), 0);
    call(&pair[0]);
    pthread_join(thread, NULL);
    assert_int_equal(pair[0].status, GDA_OK);
    assert_int_equal(pair[1].status, GDA_OK);
}

static void start_pair(struct member pair[2], struct gda_job_id job)
{
    for (int pe = 0; pe < 2; pe++)
        pair[pe] = (struct member){.membership = {.my_pe = pe, .n_pes = 2, .job = job}};
    both(pair, join);
}

static void end_pair(struct member pair[2])
{
    gda_mesh_leave(pair[0].mesh);
    gda_mesh_leave(pair[1].mesh);
}

/* The listener may hang up before it has read everything. */
static int connect_and_send(const union gda_endpoint *listener, const void *data, size_t bytes)
{
    int fd;

    assert_true(gda_is_loopback(&listener->any));
    fd = gda_connect(listener, gda_deadline_in(TIMEOUT_NS));
    assert_true(fd >= 0);
    gda_send_all(fd, data, bytes, gda_deadline_in(TIMEOUT_NS));
    return fd;
}

/* Waits for the listener to close the connection, and returns how many bytes it sent. */
static size_t read_until_closed(int fd)
{
    size_t bytes = 0;

    while (gda_receive_all(fd, &(char){0}, 1, gda_deadline_in(TIMEOUT_NS)))
        bytes++;
    assert_int_not_equal(errno, ETIMEDOUT);
    close(fd);
    return bytes;
}

static size_t send_and_read_reply(const union gda_endpoint *listener, const void *data,
                                  size_t bytes)
{
    int fd = connect_and_send(listener, data, bytes);

    if (fd >= 0)
        shutdown(fd, SHUT_WR);
    return read_until_closed(fd);
}

static struct gda_hello hello_from(int pe, int n_pes, const struct gda_job_id *job)
{
    struct gda_hello hello = {.pe = pe, .n_pes = n_pes, .listener = job->rendezvous};

    memcpy(hello.secret, job->secret, sizeof(hello.secret));
    return hello;
}

enum {
    IDLE_CLIENTS = 300, /* more than a listener keeps open */
};

static void connect_stray_clients(const union gda_endpoint *listener, const struct gda_job_id *job,
                                  int *idle_clients)
{
    static const char flood[4 << 20];

    for (size_t i = 0; i < GDA_SECRET_BYTES; i++) {
        struct gda_hello hello = hello_from(1, 2, job);

        hello.secret[i] ^= 1;
        assert_int_equal(read_until_closed(connect_and_send(listener, &hello, sizeof(hello))), 0);
    }
    assert_int_equal(read_until_closed(connect_and_send(listener, flood, sizeof(flood))), 0);
    for (int i = 0; i < IDLE_CLIENTS; i++)
        idle_clients[i] = connect_and_send(listener, "GET / HTTP/1.1\r\n", (size_t)i % 16);
}

static void close_idle_clients(const int *idle_clients)
{
    for (int i = 0; i < IDLE_CLIENTS; i++)
        close(idle_clients[i]);
}

TEST(clients_without_the_secret_neither_join_nor_stall)
{
    struct gda_job_id job = open_rendezvous(NULL);
    int idle_clients[IDLE_CLIENTS];
    struct member pair[2];

    connect_stray_clients(&job.rendezvous, &job, idle_clients);
    start_pair(pair, job);
    close_idle_clients(idle_clients);

    connect_stray_clients(&pair[0].mesh->hello.listener, &job, idle_clients);
    both(pair, agree);
    close_idle_clients(idle_clients);
    both(pair, agree);
    assert_false(gda_mesh_is_broken(pair[0].mesh));
    end_pair(pair);
}

TEST(the_rendezvous_survives_damaged_hellos)
{
    static struct gda_rendezvous *rendezvous; /* it lasts as long as the process */
    struct gda_job_id job = open_rendezvous(&rendezvous);
    uint64_t rounds = fuzz_begin(1000), answered = 0;
    struct member pair[2];

    for (uint64_t round = 0; round < rounds; round++) {
        struct gda_hello hello = hello_from((int)fuzz_below(2), 1 + (int)fuzz_below(3), &job);
        size_t bytes = fuzz_damage(&hello, sizeof(hello));
        size_t answer = send_and_read_reply(&job.rendezvous, &hello, bytes);
        bool admitted =
            bytes == sizeof(hello) && memcmp(hello.secret, job.secret, sizeof(job.secret)) == 0;

        assert_int_equal(answer, admitted ? sizeof(struct gda_rendezvous_reply) : 0);
        answered += admitted;
    }
    assert_true(answered > rounds / 4);
    start_pair(pair, job);
    end_pair(pair);
}

static size_t compose_frames(char *stream)
{
    size_t used = 0;

    for (uint64_t frames = 1 + fuzz_below(4); frames; frames--) {
        struct gda_frame_header header = {(uint32_t)fuzz_below(GDA_FRAME_TYPES), 0};
        struct gda_notice notice = {(uint32_t)fuzz_below(GDA_NOTICE_KINDS),
                                    (int)fuzz_below(2),
                                    fuzz_below(4),
                                    {.entered = {0}}};
        size_t text = fuzz_below(2) ? fuzz_below(16) : GDA_MESSAGE_BYTES - 4 + fuzz_below(8);

        header.bytes = (uint32_t)(sizeof(notice) + text);
        memcpy(stream + used, &header, sizeof(header));
        memcpy(stream + used + sizeof(header), &notice, sizeof(notice));
        used += sizeof(header) + sizeof(notice);
        memset(stream + used, 'x', text);
        used += text;
    }
    return fuzz_damage(stream, used);
}

TEST(links_survive_damaged_frames)
{
    uint64_t rounds = fuzz_begin(1000);

    for (uint64_t round = 0; round < rounds; round += 10) {
        struct gda_job_id job = open_rendezvous(NULL);
        struct member pair[2];

        start_pair(pair, job);
        for (int i = 0; i < 10; i++) {
            struct {
                struct gda_hello hello;
                char frames[8 * GDA_MESSAGE_BYTES];
            } stream = {hello_from(i && !fuzz_below(4) ? (int)fuzz_below(6) - 2 : 1, 2, &job), ""};
            size_t bytes = sizeof(stream.hello) + compose_frames(stream.frames);

            assert_int_equal(send_and_read_reply(&pair[0].mesh->hello.listener, &stream, bytes), 0);
        }
        /* A closed link is always noticed. */
        assert_true(gda_mesh_is_dead(pair[0].mesh, 1) || pair[0].mesh->peers[1].said_goodbye);
        assert_in_range(gda_mesh_state(pair[0].mesh).exit_status + 1, 0, 256);
        end_pair(pair);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_without_the_secret_neither_join_nor_stall),
        cmocka_unit_test(the_rendezvous_survives_damaged_hellos),
        cmocka_unit_test(links_survive_damaged_frames),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
