#include "mr_faults.h"

#include <gdashmem/internal/base/mr_layout.h>
#include <inttypes.h>

static const char *explain(unsigned problem, bool local)
{
    switch (problem) {
    case GDA_MR_UNKNOWN:
        return local ? "the local handle is not a region of this world. Register the buffer in it, "
                       "and use the handle until it is released"
                     : "the remote handle is not a region of this world. Import the descriptor in "
                       "it, and use the handle until it is released";
    case GDA_MR_WRONG_OWNER:
        return local ? "the local handle comes from an import. Pass one from gda_mr_register"
                     : "the remote handle is not a region of this queue's PE. Pass one from "
                       "gda_mr_import, with a queue to its owner";
    case GDA_MR_DENIED:
        return local ? "the local region cannot be written. Register it with GDA_ACCESS_LOCAL_WRITE"
                     : "the remote region does not allow this. Its owner must register it with "
                       "GDA_ACCESS_REMOTE_READ for reads, GDA_ACCESS_REMOTE_WRITE for writes and "
                       "signals, and both for atomics that fetch";
    case GDA_MR_UNREACHABLE:
        return "a region is in host memory that this GPU cannot load or store. Make the call on "
               "the host, use device memory, or give the world a network provider alone, such as "
               "ro";
    case GDA_MR_REVOKED:
        return "the peer has released the region. Import a new descriptor";
    case GDA_MR_PART_OF_WORD:
        return "this NIC does 4-byte atomics on the aligned 8 bytes around them, which reach "
               "outside the region. Register those too";
    case GDA_MR_BAD_LIST:
        return "the list has an unknown opcode, no such part, or pieces that the caller cannot "
               "load. "
               "Use GDA_WR_WRITE or GDA_WR_READ, count parts from 0, and on the host keep the "
               "pieces in host memory";
    default:
        return NULL;
    }
}

bool gda_explain_mr_refusal(const struct gda_fault *fault, char *text, size_t size)
{
    bool local = fault->status == GDA_ERR_BAD_LOCAL_ADDRESS;
    const char *fixed = explain(fault->code, local);

    if (fixed)
        gda_append(text, size, "%s", fixed);
    else if (fault->code == GDA_MR_OUT_OF_RANGE)
        gda_append(text, size,
                   "the %" PRIu64 " bytes at offset %" PRIu64 " pass the end of the %s region, "
                   "which has %" PRIu64 ". Check the offset and the length",
                   fault->wanted, fault->address, local ? "local" : "remote", fault->seen);
    else if (fault->code == GDA_MR_MISALIGNED)
        gda_append(text, size,
                   "the word at offset %" PRIu64 " of the remote region is misaligned. Align its "
                   "address to %" PRIu64 " bytes",
                   fault->address, fault->wanted);
    else
        return false;
    return true;
}
