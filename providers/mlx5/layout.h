/* mlx5 data path layouts. Every field is big-endian. */
#ifndef GDASHMEM_PROVIDERS_MLX5_LAYOUT_H
#define GDASHMEM_PROVIDERS_MLX5_LAYOUT_H

/*
 * A slot (WQEBB) is four segments of 16 bytes:
 *
 *   control  u32 modifier << 24 | index << 8 | opcode;  u32 qpn << 8 | segments;  u32 flags;  0
 *   remote   u64 address;  u32 rkey;  0
 *   data     u32 length;  u32 lkey;  u64 address
 *   inline   u32 length | GDA_MLX5_INLINE;  the bytes, running on into the next segment
 *   atomic   u64 swap or add;  u64 compare or boundary. 32-bit forms pack theirs as u32
 */
enum {
    GDA_MLX5_SLOT_BYTES = 64,
    GDA_MLX5_SEGMENT_BYTES = 16,

    GDA_MLX5_OP_NOP = 0x00,
    GDA_MLX5_OP_WRITE = 0x08,
    GDA_MLX5_OP_READ = 0x10,
    GDA_MLX5_OP_COMPARE_SWAP = 0x11,
    GDA_MLX5_OP_FETCH_ADD = 0x12,
    GDA_MLX5_OP_MASKED_COMPARE_SWAP = 0x14,
    GDA_MLX5_OP_MASKED_FETCH_ADD = 0x15,

    /* Modifiers of the masked opcodes. */
    GDA_MLX5_4_BYTES = 0x08 << 24,
    GDA_MLX5_8_BYTES = 0x09 << 24,

    /* The control segment's flags. Bits 7:5 hold one fence mode. */
    GDA_MLX5_WANT_CQE = 0x08,
    GDA_MLX5_FENCE = 0x80,        /* wait for earlier reads and atomics */
    GDA_MLX5_STRONG_ORDER = 0x60, /* wait for all earlier WQEs */
};

#define GDA_MLX5_INLINE 0x80000000u

/* A doorbell record is a receive counter and then a send counter, each u32. */
enum {
    GDA_MLX5_SEND_RECORD = 4,
};

/* The last 16 bytes of a CQE hold all that a requester needs. */
enum {
    GDA_MLX5_CQE_BYTES = 64,
    GDA_MLX5_CQE_SYNDROMES = 52, /* u32: hardware, its type, vendor, syndrome */
    GDA_MLX5_CQE_STATUS = 60,    /* u32: first slot of the WQE << 16 | opcode << 4 | owner */

    GDA_MLX5_CQE_SUCCESS = 0,
    GDA_MLX5_CQE_EMPTY = 15,
};

#endif
