/* Damaged packets, fed to ro's proxy through a netmod that exists only here. */
#include "fuzz.h"

// NOLINTBEGIN(bugprone-suspicious-include): the provider is a plug-in, and exports none of this
#include "../providers/ro/memory.c"
#include "../providers/ro/packets.c"
#include "../providers/ro/requests.c"
#include "../providers/ro/service.c"
// NOLINTEND(bugprone-suspicious-include)

enum {
    TOKEN = 0x5eed,
    REGION_BYTES = 256,
    SHARED_KEY = RO_KEY_GENERATION | 1,
    PRIVATE_KEY = RO_KEY_GENERATION | 2,
    UNTOUCHED = 0xa5,
};

static struct {
    GDA_ALIGNED(64) uint8_t before[REGION_BYTES];
    uint8_t shared[REGION_BYTES], between[REGION_BYTES], local[REGION_BYTES], after[REGION_BYTES];
} memory;

static struct gda_transfer *finished_transfers[GDA_MAX_TRANSFERS];
static unsigned finished_count, replies, refusals;

static gda_status finish(void *self, struct gda_transfer *transfer)
{
    const struct ro_header *reply = transfer->data;
    size_t offset = (uintptr_t)transfer->data - (uintptr_t)memory.shared;

    (void)self;
    if (transfer->pe == GDA_ANY_PE)
        return GDA_OK;
    assert_in_range(transfer->pe, 0, 1);
    if (transfer->lane == RO_REPLIES) {
        assert_in_range(transfer->bytes, sizeof(*reply), RO_PACKET_BYTES);
        replies++;
        refusals += reply->error != RO_NO_ERROR;
    } else if (transfer->bytes) {
        assert_true(offset < REGION_BYTES && transfer->bytes <= REGION_BYTES - offset);
    }
    finished_transfers[finished_count++] = transfer;
    return GDA_OK;
}

static unsigned list_finished(void *self, struct gda_transfer *finished[GDA_MAX_TRANSFERS])
{
    unsigned count = finished_count;

    (void)self;
    for (finished_count = 0; finished_count < count; finished_count++)
        finished[finished_count] = finished_transfers[finished_count];
    finished_count = 0;
    return count;
}

static void compose(struct ro_packet *packet)
{
    *packet->header = (struct ro_header){TOKEN, 1, 0, sizeof(struct ro_header), 0};
    for (uint64_t records = 1 + fuzz_below(4); records; records--) {
        bool local = !fuzz_below(8);
        struct ro_record record = {
            (uint16_t)fuzz_below(RO_MARK + 1), local ? PRIVATE_KEY : SHARED_KEY,
            fuzz_below(2) ? 8 : (uint32_t)fuzz_below(64),
            (uintptr_t)(local ? memory.local : memory.shared) + 8 * fuzz_below(REGION_BYTES / 8)};
        size_t extra = ro_record_bytes(record.kind, record.bytes) - sizeof(record);
        uint8_t *body = ro_append(packet, record);

        for (size_t i = 0; i < extra; i++)
            body[i] = (uint8_t)fuzz_below(256);
    }
    fuzz_damage(packet->header, packet->header->bytes);
}

static void assert_untouched(const uint8_t *bytes)
{
    for (size_t i = 0; i < REGION_BYTES; i++)
        assert_int_equal(bytes[i], UNTOUCHED);
}

static void feed_one_packet(char *pages, enum ro_lane lane)
{
    static const struct gda_netmod_ops netmod = {
        .send = finish, .receive = finish, .poll = list_finished};
    static const struct gda_provider_env env = {.n_pes = 2};
    static struct ro_region regions[RO_REGIONS];
    struct ro_peer peers[2] = {{.token = TOKEN}, {.token = 1}};
    struct ro_proxy proxy = {
        .env = &env, .netmod = &netmod, .peers = peers, .regions = regions, .pages = pages};
    struct ro_packet *packet = &proxy.packets[RO_FIRST_INCOMING + lane];
    unsigned replies_before = replies;
    bool is_owed_a_reply;

    memset(&memory, UNTOUCHED, sizeof(memory));
    proxy.regions[1] = (struct ro_region){(uintptr_t)memory.shared, REGION_BYTES, SHARED_KEY,
                                          GDA_ACCESS_ALL,           true,         false};
    proxy.regions[2] = (struct ro_region){(uintptr_t)memory.local, REGION_BYTES, PRIVATE_KEY,
                                          GDA_ACCESS_LOCAL_WRITE,  true,         false};
    ro_init_packets(&proxy);
    ro_move_packets(&proxy);

    compose(packet);
    is_owed_a_reply = lane == RO_REQUESTS && packet->header->token == TOKEN &&
                      packet->header->pe == 1 && !packet->header->sequence &&
                      packet->header->bytes <= RO_PACKET_BYTES;
    finished_transfers[finished_count++] = packet->message;
    for (int pass = 0; finished_count && pass < RO_PACKET_BYTES; pass++) {
        ro_poll_netmod(&proxy);
        ro_serve_packets(&proxy);
        ro_move_packets(&proxy);
    }

    assert_int_equal(finished_count, 0);
    assert_int_equal(replies - replies_before, is_owed_a_reply);
    assert_untouched(memory.before);
    assert_untouched(memory.between);
    assert_untouched(memory.after);
    if (lane == RO_REQUESTS)
        assert_untouched(memory.local);
}

TEST(damaged_packets_touch_only_what_their_keys_allow)
{
    uint64_t rounds = fuzz_begin(50000);
    char *pages = calloc(1, RO_POOL_BYTES);

    assert_non_null(pages);
    for (uint64_t round = 0; round < rounds; round++)
        feed_one_packet(pages, round % 4 ? RO_REQUESTS : RO_REPLIES);
    print_message("%u replies, of which %u refuse\n", replies, refusals);
    assert_in_range(refusals, rounds / 20, replies - rounds / 20);
    free(pages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_packets_touch_only_what_their_keys_allow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
