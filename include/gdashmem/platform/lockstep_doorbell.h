/*
 * The doorbell store for waves that run in lockstep: AMD GPUs, and the cpu device acting as one.
 *
 * If several lanes store to one address in one instruction, the GPU merges the stores, and only one
 * value reaches the bus. QPs and CQs often share a doorbell register, so the other lanes' doorbells
 * would be lost. The lanes therefore store one at a time.
 *
 * The including platform supplies gda_store_mmio, a single store to a register, and gda_await_mmio,
 * which waits until the wave's earlier stores can no longer be merged with later ones.
 */
#ifndef GDASHMEM_PLATFORM_LOCKSTEP_DOORBELL_H
#define GDASHMEM_PLATFORM_LOCKSTEP_DOORBELL_H

/* Every lane stays in the loop to the end, so the compiler cannot move the store out of it. */
GDA_FN void gda_store_mmio_in_turns(uint64_t *reg, uint64_t value)
{
    gda_lanes lanes = gda_active_lanes(), waiting = lanes;

    GDA_ROLLED
    do {
        gda_await_mmio();
        if (gda_lane_id() == gda_lowest_bit(waiting))
            gda_store_mmio(reg, value);
        gda_sync_lanes(lanes);
        waiting &= waiting - 1;
    } while (waiting);
}

#endif
