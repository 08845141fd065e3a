/* ionic data path layouts, for version 2 of the firmware's RDMA interface. */
#ifndef GDASHMEM_PROVIDERS_IONIC_LAYOUT_H
#define GDASHMEM_PROVIDERS_IONIC_LAYOUT_H

/*
 * A WQE is one slot of four 16-byte rows. Every field but the index is big-endian.
 *
 *        write, read                            atomic
 *    0   u64 index in the ring;  u8 opcode;  u8 number of SGEs;  u16 flags;  u32 0
 *   16   u64 remote;  u32 rkey;  u32 length     u64 remote;  u32 rkey;  u64 swap or add;
 *   32   u64 local;  u32 length;  u32 lkey.     u64 compare;  u32 lkey
 *        Or 16 inline bytes
 *   48   unused                                 u64 local;  u64 0
 *
 * The constants below are the four bytes at offset 8, as a little-endian word.
 */
enum {
    GDA_IONIC_WQE_BYTES = 64,
    GDA_IONIC_ROW_BYTES = 16,

    GDA_IONIC_OP_READ = 0x02,
    GDA_IONIC_OP_COMPARE_SWAP = 0x04,
    GDA_IONIC_OP_FETCH_ADD = 0x05,
    GDA_IONIC_OP_WRITE = 0x21,

    GDA_IONIC_ONE_SGE = 1 << 8,

    GDA_IONIC_FENCE = 0x01 << 24,
    GDA_IONIC_INLINE = 0x04 << 24,
    GDA_IONIC_WANT_CQE = 0x08 << 24,
    GDA_IONIC_COLOUR = 0x10 << 24, /* set in the first pass over the ring, then alternating */
};

/* A CQE: its size, and the offsets of the big-endian fields that are read. */
enum {
    GDA_IONIC_CQE_BYTES = 32,
    GDA_IONIC_CQE_MSN = 6,     /* the low u16 of the message sequence number: completed requests */
    GDA_IONIC_CQE_STATUS = 27, /* its low byte, with GDA_IONIC_CQE_FAILED */
    GDA_IONIC_CQE_FLAGS = 31,  /* u8: type << 5 | failed << 1 | colour */

    GDA_IONIC_CQE_COLOUR = 0x01, /* as in a WQE */
    GDA_IONIC_CQE_FAILED = 0x02,
    GDA_IONIC_CQE_TYPE = 7 << 5,
    GDA_IONIC_CQE_BY_MSN = 2 << 5, /* the type for requests that the peer has answered */
};

#endif
