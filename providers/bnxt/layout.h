/*
 * bnxt data path layouts, for variable-size WQEs with an MSN table. Every field is little-endian.
 */
#ifndef GDASHMEM_PROVIDERS_BNXT_LAYOUT_H
#define GDASHMEM_PROVIDERS_BNXT_LAYOUT_H

/*
 * The NIC counts its send ring in units of 16 bytes, which Broadcom calls slots. Every WQE here
 * takes three units, and is one slot to the queue engine:
 *
 *           write, read                             atomic
 *   header  u8 opcode, flags, units, 0;  u32 0;     u8 opcode, flags, units, 0;  u32 rkey;
 *           u32 length;  u32 0                      u64 remote address
 *   second  u64 remote address;  u32 rkey;  u32 0   u64 swap or add;  u64 compare
 *   data    u64 address;  u32 lkey;  u32 length.  Or up to 16 inline bytes
 */
enum {
    GDA_BNXT_UNIT_BYTES = 16,
    GDA_BNXT_WQE_UNITS = 3,
    GDA_BNXT_WQE_BYTES = GDA_BNXT_WQE_UNITS * GDA_BNXT_UNIT_BYTES,

    GDA_BNXT_OP_WRITE = 0x04,
    GDA_BNXT_OP_READ = 0x06,
    GDA_BNXT_OP_COMPARE_SWAP = 0x08,
    GDA_BNXT_OP_FETCH_ADD = 0x0b,

    GDA_BNXT_WANT_CQE = 0x01 << 8,
    GDA_BNXT_FENCE = 0x04 << 8,
    GDA_BNXT_INLINE = 0x10 << 8,
};

/*
 * To retransmit, the NIC looks up the lost packet's sequence number (PSN) in the MSN table (message
 * sequence numbers), which follows the ring. Software fills the next entry for each WQE:
 *
 *   u64 first unit << 48 | PSN after its last packet << 24 | PSN of its first packet
 *
 * A ring of 2^k WQEs has 2^(k+1) entries.
 */
enum {
    GDA_BNXT_MSN_BYTES = 8,
    GDA_BNXT_MSN_PER_WQE = 2,
    GDA_BNXT_PSN_BITS = 24,
    GDA_BNXT_PSN_MASK = (1 << GDA_BNXT_PSN_BITS) - 1,
};

/*
 * A doorbell is  u32 epoch | index within the ring;  u32 kind | valid | queue number.
 * The epoch bit flips each time the ring wraps. There is no doorbell record in memory.
 */
enum {
    GDA_BNXT_DB_EPOCH = 1 << 24,
    GDA_BNXT_DB_SEND = 0 << 28 | 1 << 26,
    GDA_BNXT_DB_COMPLETION = 4 << 28 | 1 << 26,
};

/* A CQE: its size, and the offsets of the two fields that are read. */
enum {
    GDA_BNXT_CQE_BYTES = 32,
    GDA_BNXT_CQE_INDEX = 8,   /* u16: the WQE after the last that is complete */
    GDA_BNXT_CQE_STATUS = 24, /* u16: status << 8 | type << 1 | phase */

    GDA_BNXT_CQE_PHASE = 0x0001,   /* 1 in the first pass over the ring, then alternating */
    GDA_BNXT_CQE_OUTCOME = 0xff1e, /* type and status; 0 for a request that succeeded */
};

#endif
