/* What NIC providers tell the user. */
#include "nic.h"

#include <gdashmem/util.h>
#include <stdarg.h>
#include <stdio.h>

void gda_nic_note(const struct gda_nic *nic, enum gda_note_level level, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    gda_log((enum gda_log_level)level, "%sPE %d: %s", level == GDA_NOTE_INFO ? "info: " : "",
            nic->env->my_pe, text);
}

const char *gda_nic_explain(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_LOC_LEN_ERR:
        return "local length error. Keep a request within gda_qp_max_message";
    case IBV_WC_LOC_QP_OP_ERR:
        return "local queue operation error: the NIC could not decode a request. Look for a kernel "
               "that writes out of bounds, or a second poster on an owned queue";
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR:
        return "local protection error: the NIC cannot reach the local buffer. Check that it is "
               "still registered, and that the IOMMU and PCIe ACS allow peer-to-peer access";
    case IBV_WC_WR_FLUSH_ERR:
        return "flushed: an earlier request on this queue failed, and its cause was overwritten. "
               "The usual ones are a peer that died, a link that is down or a GID that does not "
               "route, and memory that was freed or unregistered while in use. See the peer's "
               "output, `dmesg`, and the port's hw_counters in /sys/class/infiniband on both hosts";
    case IBV_WC_REM_INV_REQ_ERR:
        return "remote invalid request. Check that the peer's NIC allows atomics, and that both "
               "ends have one MTU";
    case IBV_WC_REM_ACCESS_ERR:
        return "remote access error: the peer refused the address or the key. Check that it has "
               "not finalized or unregistered the memory";
    case IBV_WC_REM_OP_ERR:
    case IBV_WC_REM_ABORT_ERR:
        return "remote operation error: the peer's NIC could not reach its memory. See `dmesg` "
               "there";
    case IBV_WC_RETRY_EXC_ERR:
        return "retries exhausted: the peer does not answer. Check that it is running, and the "
               "link, routing and GID with `ib_write_bw`";
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return "receiver not ready, too often. Check the peer's NIC for page faults";
    case IBV_WC_BAD_RESP_ERR:
        return "bad response from the peer. Check the firmware on both NICs";
    default:
        return "an error of the NIC itself. See `dmesg`";
    }
}
