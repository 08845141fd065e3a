/*
 * MCS locks: waiting PEs form a queue, and each spins on its own memory. A lock is two 32-bit
 * words: the queue's tail, which is used only on the lock's home PE, and each PE's own queue node.
 * Both are zero when idle. Both change only by atomics, because a NIC without 32-bit atomics
 * rewrites the whole 64-bit word.
 */
#include "layer.h"

struct __attribute__((may_alias)) lock {
    uint32_t tail;  /* the ticket of the last PE in the queue */
    uint32_t place; /* the flags below, and the ticket of the next PE */
};

GDA_STATIC_ASSERT(sizeof(struct lock) == sizeof(long), "a lock must fit in a long");

enum {
    CLAIMED = 1,       /* by one of this PE's threads */
    GRANTED = 1 << 30, /* by the PE before */
    TICKET_UNIT = 2,
};

static uint32_t my_ticket(void)
{
    return (uint32_t)(pshmem_my_pe() + 1) * TICKET_UNIT;
}

static int pe_of(uint32_t ticket)
{
    return (int)(ticket % GRANTED / TICKET_UNIT) - 1;
}

/* Picks the PE that holds the tail. It uses the lock's page offset, which is equal on every PE. */
static int home_of(const struct lock *lock)
{
    return (int)((uintptr_t)lock % GDA_PAGE / sizeof(*lock)) % pshmem_n_pes();
}

static bool claim(struct lock *lock)
{
    return pshmem_uint32_atomic_compare_swap(&lock->place, 0, CLAIMED, pshmem_my_pe()) == 0;
}

static uint32_t vacate(struct lock *lock)
{
    return pshmem_uint32_atomic_swap(&lock->place, 0, pshmem_my_pe());
}

OSH_DEFINE(void, shmem_set_lock, long *word)
{
    struct lock *lock = (struct lock *)word;
    uint32_t before;

    if (!OSH_IS_GIVEN(word))
        return;
    while (!claim(lock))
        pshmem_uint32_wait_until(&lock->place, SHMEM_CMP_EQ, 0);
    before = pshmem_uint32_atomic_swap(&lock->tail, my_ticket(), home_of(lock));
    if (!before)
        return;
    pshmem_uint32_atomic_add(&lock->place, my_ticket(), pe_of(before));
    pshmem_uint32_wait_until(&lock->place, SHMEM_CMP_GE, GRANTED);
}

OSH_DEFINE(int, shmem_test_lock, long *word)
{
    struct lock *lock = (struct lock *)word;

    if (!OSH_IS_GIVEN(word))
        return 1;
    if (claim(lock)) {
        if (!pshmem_uint32_atomic_compare_swap(&lock->tail, 0, my_ticket(), home_of(lock)))
            return 0;
        vacate(lock);
    }
    return !osh_polled(false);
}

OSH_DEFINE(void, shmem_clear_lock, long *word)
{
    struct lock *lock = (struct lock *)word;
    uint32_t flags;

    if (!OSH_IS_GIVEN(word))
        return;
    flags = __atomic_load_n(&lock->place, __ATOMIC_RELAXED) & (CLAIMED | GRANTED);
    if (!flags) {
        osh_refuse(
            "shmem_clear_lock was given the lock at %p, which this PE does not hold. Set it first",
            (void *)word);
        return;
    }
    pshmem_quiet();
    if (pshmem_uint32_atomic_compare_swap(&lock->tail, my_ticket(), 0, home_of(lock)) ==
        my_ticket()) {
        vacate(lock);
        return;
    }
    pshmem_uint32_wait_until(&lock->place, SHMEM_CMP_NE, flags);
    pshmem_uint32_atomic_add(&lock->place, GRANTED, pe_of(vacate(lock)));
}
