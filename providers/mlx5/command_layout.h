/*
 * Fields of the firmware commands, as {bit offset, width}. Bit 0 is the top bit of the first
 * big-endian word. They are those of the kernel's mlx5_ifc.h, which rdma-core does not install.
 */
#ifndef PROVIDERS_MLX5_COMMAND_LAYOUT_H
#define PROVIDERS_MLX5_COMMAND_LAYOUT_H

#include <stdint.h>

struct field {
    unsigned offset, width;
};

/* A command starts zeroed, and each field is set at most once. */
static inline void set(uint8_t *command, struct field field, uint64_t value)
{
    for (unsigned i = 0, bit = field.offset + field.width - 1; i < field.width; i++, bit--)
        command[bit / 8] |= (uint8_t)((value >> i & 1) << (7 - bit % 8));
}

static inline uint32_t get(const uint8_t *reply, struct field field)
{
    uint32_t value = 0;

    for (unsigned bit = field.offset; bit < field.offset + field.width; bit++)
        value = value << 1 | (reply[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

enum command {
    QUERY_HCA_CAP = 0x100,
    CREATE_CQ = 0x400,
    CREATE_QP = 0x500,
    RST2INIT_QP = 0x502,
    INIT2RTR_QP = 0x503,
    RTR2RTS_QP = 0x504,
    QUERY_HCA_VPORT_CONTEXT = 0x762,
    QUERY_LAG = 0x842,
};

enum caps_page {
    GENERAL_CAPS = 0x00,
    ATOMIC_CAPS = 0x03,
    ROCE_CAPS = 0x04,
    GENERAL_CAPS_2 = 0x20,
};

enum {
    SHORT_COMMAND_BYTES = 16,
    QUEUE_COMMAND_BYTES = 272,
    CAPS_REPLY_BYTES = 16 + 4096,
    VPORT_REPLY_BYTES = 16 + 512,

    /* Where nested structures start. */
    CAPS = 0x80,
    VPORT = 0x80,
    LAG = 0x40,
    CQC = 0x80,
    QPC = 0xc0,
    PATH = QPC + 0xc0,

    /* Values of fields. */
    CURRENT_CAPS = 1, /* as opposed to the largest that could be configured */
    PORT_BY_QP_AFFINITY = 0,
    DEFAULT_TIMESTAMPS = 1,
    OPTION_BOND_PORT = 1 << 15,
    ALL_FOUR_ATOMICS = 0xf,
    SIZES_4_AND_8 = 0xc,
    MIGRATED = 3,
    NO_RECORD_RUNG_BY_SOFTWARE = 1,
    NO_RECEIVE_QUEUE = 3,
    ATOMICS_UP_TO_8_BYTES = 3,
};

static const struct field IN_OPCODE = {0x00, 16}, IN_MODIFIER = {0x30, 16}, IN_QPN = {0x48, 24};
static const struct field IN_PORT = {0x4c, 4}, IN_OPTIONS = {0x80, 32};
static const struct field OUT_STATUS = {0x00, 8}, OUT_SYNDROME = {0x20, 32},
                          OUT_NUMBER = {0x48, 24};

/* GENERAL_CAPS */
static const struct field CAP_HAS_PAGE_2 = {CAPS + 0x20, 1};
static const struct field CAP_HAS_OOO_SL_MASK = {CAPS + 0x138, 1};
static const struct field CAP_OUT_OF_ORDER_RC = {CAPS + 0x1ca, 1};
static const struct field CAP_BOND_PORT_AT_RTR = {CAPS + 0x1f8, 1};
static const struct field CAP_ROCE = {CAPS + 0x21d, 1};
static const struct field CAP_BOND_PORTS = {CAPS + 0x27c, 4};
static const struct field CAP_SQ_TIMESTAMP_FORMATS = {CAPS + 0x440, 2};

/* GENERAL_CAPS_2 */
static const struct field CAP_FORCE_ORDERING = {CAPS + 0x88, 1};
static const struct field CAP_NO_SEND_RECORD = {CAPS + 0x2e1, 1};

/* ROCE_CAPS */
static const struct field CAP_QP_TIMESTAMP_FORMATS = {CAPS + 0x1e, 2};

/* ATOMIC_CAPS */
static const struct field CAP_HOST_ORDER_ON = {CAPS + 0x40, 2};
static const struct field CAP_HOST_ORDER_SUPPORTED = {CAPS + 0x46, 1};
static const struct field CAP_ATOMIC_OPERATIONS = {CAPS + 0x90, 16};
static const struct field CAP_ATOMIC_SIZES = {CAPS + 0xb0, 16};

static const struct field VPORT_OOO_SL_MASK = {VPORT + 0x290, 16};
static const struct field LAG_PORT_SELECTION = {LAG + 0x15, 3}, LAG_STATE = {LAG + 0x1d, 3};

static const struct field CQ_RECORD_UMEM_VALID = {CQC + 0x06, 1};
static const struct field CQ_COLLAPSED = {CQC + 0x0b, 1};
static const struct field CQ_IGNORE_OVERRUN = {CQC + 0x0e, 1};
static const struct field CQ_RECORD_UMEM = {CQC + 0x20, 32};
static const struct field CQ_LOG_SIZE = {CQC + 0x63, 5};
static const struct field CQ_UAR = {CQC + 0x68, 24};
static const struct field CQ_EVENT_QUEUE = {CQC + 0xb8, 8};
static const struct field CQ_RECORD_OFFSET = {CQC + 0x1c0, 64};
static const struct field CQ_UMEM_OFFSET = {0x280, 64};
static const struct field CQ_UMEM = {0x2c0, 32};
static const struct field CQ_UMEM_VALID = {0x2e0, 1};

static const struct field QP_BOND_PORT = {QPC + 0x04, 4};
static const struct field QP_MIGRATION_STATE = {QPC + 0x13, 2};
static const struct field QP_FORCE_ORDERING = {QPC + 0x27, 1};
static const struct field QP_PD = {QPC + 0x28, 24};
static const struct field QP_MTU = {QPC + 0x40, 3};
static const struct field QP_LOG_MAX_MESSAGE = {QPC + 0x43, 5};
static const struct field QP_LOG_SQ_SIZE = {QPC + 0x51, 4};
static const struct field QP_TIMESTAMP_FORMAT = {QPC + 0x58, 2};
static const struct field QP_UAR = {QPC + 0x68, 24};
static const struct field QP_SEND_RECORD_MODE = {QPC + 0x80, 2};
static const struct field QP_REMOTE_QPN = {QPC + 0xa8, 24};
static const struct field QP_LOG_READS_OUT = {QPC + 0x388, 3};
static const struct field QP_RETRIES = {QPC + 0x38d, 3};
static const struct field QP_RNR_RETRIES = {QPC + 0x390, 3};
static const struct field QP_SEND_CQ = {QPC + 0x3e8, 24};
static const struct field QP_LOG_READS_IN = {QPC + 0x488, 3};
static const struct field QP_ATOMIC_MODE = {QPC + 0x48c, 4};
static const struct field QP_REMOTE_READ_WRITE_ATOMIC = {QPC + 0x490, 3};
static const struct field QP_MIN_RNR_NAK = {QPC + 0x4a3, 5};
static const struct field QP_RECEIVE_CQ = {QPC + 0x4e8, 24};
static const struct field QP_RECORD_OFFSET = {QPC + 0x500, 64};
static const struct field QP_RQ_TYPE = {QPC + 0x565, 3};
static const struct field QP_RECORD_UMEM_VALID = {QPC + 0x683, 1};
static const struct field QP_RECORD_UMEM = {QPC + 0x720, 32};
static const struct field QP_UMEM_OFFSET = {0x800, 64};
static const struct field QP_UMEM = {0x840, 32};
static const struct field QP_UMEM_VALID = {0x860, 1};

static const struct field PATH_GRH = {PATH + 0x28, 1};
static const struct field PATH_LID = {PATH + 0x30, 16};
static const struct field PATH_ACK_TIMEOUT = {PATH + 0x40, 5};
static const struct field PATH_GID_INDEX = {PATH + 0x48, 8};
static const struct field PATH_HOP_LIMIT = {PATH + 0x58, 8};
static const struct field PATH_TRAFFIC_CLASS = {PATH + 0x64, 8};
static const struct field PATH_GID = {PATH + 0x80, 128};
static const struct field PATH_DSCP = {PATH + 0x10a, 6};
static const struct field PATH_UDP_PORT = {PATH + 0x110, 16};
static const struct field PATH_ETHERNET_PRIORITY = {PATH + 0x121, 3};
static const struct field PATH_SERVICE_LEVEL = {PATH + 0x124, 4};
static const struct field PATH_PORT = {PATH + 0x128, 8};
static const struct field PATH_MAC = {PATH + 0x130, 48};

#endif
