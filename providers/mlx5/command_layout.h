/*
 * Fields of the firmware commands, as {bit offset, width}. Bit 0 is the top bit of the first
 * big-endian word. rdma-core does not install these.
 */
#ifndef PROVIDERS_MLX5_COMMAND_LAYOUT_H
#define PROVIDERS_MLX5_COMMAND_LAYOUT_H

struct field {
    unsigned offset, width;
};

enum command {
    QUERY_HCA_CAP = 0x100,
    CREATE_CQ = 0x400,
    CREATE_QP = 0x500,
    RST2INIT_QP = 0x502,
    INIT2RTR_QP = 0x503,
    RTR2RTS_QP = 0x504,
};

enum {
    SHORT_COMMAND_BYTES = 16,
    QUEUE_COMMAND_BYTES = 272,
    CAPS_REPLY_BYTES = 16 + 4096,

    /* Where nested structures start. */
    CAPS = 0x80,
    CQC = 0x80,
    QPC = 0xc0,
    PATH = QPC + 0xc0,

    CURRENT_ATOMIC_CAPS = 3 << 1 | 1,
    ALL_FOUR_ATOMICS = 0xf,
    SIZES_4_AND_8 = 0xc,
    MIGRATED = 3,
    NO_RECEIVE_QUEUE = 3,
    ATOMICS_UP_TO_8_BYTES = 3,
};

static const struct field IN_OPCODE = {0x00, 16}, IN_MODIFIER = {0x30, 16}, IN_QPN = {0x48, 24};
static const struct field OUT_STATUS = {0x00, 8}, OUT_SYNDROME = {0x20, 32},
                          OUT_NUMBER = {0x48, 24};

static const struct field CAP_HOST_ORDER_ON = {CAPS + 0x40, 2};
static const struct field CAP_HOST_ORDER_SUPPORTED = {CAPS + 0x46, 1};
static const struct field CAP_ATOMIC_OPERATIONS = {CAPS + 0x90, 16};
static const struct field CAP_ATOMIC_SIZES = {CAPS + 0xb0, 16};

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

static const struct field QP_MIGRATION_STATE = {QPC + 0x13, 2};
static const struct field QP_PD = {QPC + 0x28, 24};
static const struct field QP_MTU = {QPC + 0x40, 3};
static const struct field QP_LOG_MAX_MESSAGE = {QPC + 0x43, 5};
static const struct field QP_LOG_SQ_SIZE = {QPC + 0x51, 4};
static const struct field QP_UAR = {QPC + 0x68, 24};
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
