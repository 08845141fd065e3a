/* Every PE sends a block to every other from inside one kernel, and checks the blocks it gets. */
#include <gdashmem/kernel.h>
#include <rocshmem/rocshmem.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WORDS = 1024,
};

struct exchange {
    int *out, *in;     /* a block for each PE */
    uint64_t *arrived; /* a signal for each PE */
    uint64_t *wrong;
};

GDA_FN int word_for(int from, int to, unsigned i)
{
    return (from * 1000 + to) * WORDS + (int)i;
}

/* One work-group for each peer. */
GDA_KERNEL(exchange, struct exchange, args)
{
    int me = rocshmem_my_pe(), peer = (int)gda_group_id();
    int *out = args.out + (size_t)peer * WORDS, *in = args.in + (size_t)peer * WORDS;

    for (unsigned i = gda_thread_id(); i < WORDS; i += gda_group_size())
        out[i] = word_for(me, peer, i);
    rocshmem_int_put_signal_nbi_wg(args.in + (size_t)me * WORDS, out, WORDS, &args.arrived[me], 1,
                                   ROCSHMEM_SIGNAL_ADD, peer);

    rocshmem_signal_wait_until(&args.arrived[peer], ROCSHMEM_CMP_EQ, 1);
    for (unsigned i = gda_thread_id(); i < WORDS; i += gda_group_size())
        if (in[i] != word_for(peer, me, i))
            rocshmem_uint64_atomic_inc(args.wrong, 0);
}

int main(void)
{
    struct exchange args;
    uint64_t wrong;
    size_t n_pes;

    rocshmem_init();
    n_pes = (size_t)rocshmem_n_pes();
    args.out = (int *)rocshmem_calloc(n_pes * WORDS, sizeof(int));
    args.in = (int *)rocshmem_calloc(n_pes * WORDS, sizeof(int));
    args.arrived = (uint64_t *)rocshmem_calloc(n_pes, sizeof(uint64_t));
    args.wrong = (uint64_t *)rocshmem_calloc(1, sizeof(uint64_t));

    if (gda_launch(&exchange, gda_grid((unsigned)n_pes, 128), &args) != GDA_OK ||
        gda_device_synchronize() != GDA_OK) {
        fprintf(stderr, "%s\n", gda_last_error());
        return EXIT_FAILURE;
    }
    rocshmem_barrier_all();
    wrong = rocshmem_uint64_g(args.wrong, 0);
    if (rocshmem_my_pe() == 0)
        printf("%zu PEs on the %s device, over %s: %s\n", n_pes, gda_device_name(),
               gda_provider_name(rocshmem_gda_world(), (int)n_pes - 1),
               wrong ? "SOME WORDS ARE WRONG" : "every word arrived");
    rocshmem_finalize();
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
