/* As much decoding of an x86-64 instruction as trace.c needs. */
#ifndef WG_TRACE_X86_H
#define WG_TRACE_X86_H

#include "trace.h"

/* The instructions that trace.c does not simply let the processor step through. */
enum wg_special { WG_ORDINARY, WG_REP_MOVS, WG_REP_STOS, WG_REP_OTHER, WG_RDTSC, WG_RDTSCP };

struct wg_decoded {
    enum wg_kind kind;
    enum wg_special special;
    unsigned length; /* of a special one */
    unsigned width;  /* the bytes of a string's element */
};

static inline bool wg_is_prefix(uint8_t byte)
{
    switch (byte) {
    case 0xf0: case 0xf2: case 0xf3: /* lock and rep */
    case 0x66: case 0x67:            /* the sizes of operand and address */
    case 0x26: case 0x2e: case 0x36: case 0x3e: case 0x64: case 0x65: /* segments */
        return true;
    }
    return (byte & 0xf0) == 0x40; /* REX */
}

/* It reads no byte beyond the instruction, which may be the last of its page. */
static inline struct wg_decoded wg_decode(const uint8_t *start)
{
    struct wg_decoded d = {.width = 4};
    bool rep = false, plain_addresses = true;
    const uint8_t *op = start;
    for (; wg_is_prefix(*op); op++) {
        if (*op == 0xf0)
            d.kind = WG_ATOMIC;
        else if (*op == 0xf2 || *op == 0xf3)
            rep = true;
        else if (*op == 0x66)
            d.width = 2;
        else if ((*op & 0xf8) == 0x48)
            d.width = 8;
        else if (*op == 0x64 || *op == 0x65 || *op == 0x67)
            plain_addresses = false;
    }
    d.length = (unsigned)(op - start) + 1;
    if ((*op == 0x86 || *op == 0x87) && op[1] < 0xc0) { /* xchg with memory locks without a prefix */
        d.kind = WG_ATOMIC;
    } else if (*op == 0xe8 || (*op == 0xff && (op[1] >> 3 & 7) == 2)) {
        d.kind = WG_CALL;
    } else if (*op == 0x0f && op[1] == 0x05) {
        d.kind = WG_SYSCALL;
    } else if (*op == 0x0f && op[1] == 0x31) {
        d.special = WG_RDTSC;
        d.length += 1;
    } else if (*op == 0x0f && op[1] == 0x01 && op[2] == 0xf9) {
        d.special = WG_RDTSCP;
        d.length += 2;
    } else if (rep && *op >= 0xa4 && *op <= 0xaf && (*op & 0xfe) != 0xa8) {
        const uint8_t family = plain_addresses ? *op & 0xfe : 0;
        d.special = family == 0xa4 ? WG_REP_MOVS : family == 0xaa ? WG_REP_STOS : WG_REP_OTHER;
        d.width = *op & 1 ? d.width : 1;
    }
    return d;
}

#endif
