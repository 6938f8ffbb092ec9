/* As much decoding of an x86-64 instruction as tracing needs. */
#ifndef WG_TRACE_X86_H
#define WG_TRACE_X86_H

#include <string.h>

#include "trace.h"

/* What bears on how an instruction is run. */
enum wg_form {
    WG_STRAIGHT, /* it goes on to the next, and its length is not known */
    WG_STEPPED,  /* it may do anything, so the processor always steps through it */
    /* The rest have a length, and the tracer carries them out. */
    WG_JUMP, WG_BRANCH, WG_DIRECT_CALL, WG_RETURN, WG_ENTER_KERNEL, WG_REP_MOVS, WG_REP_STOS, WG_RDTSC, WG_RDTSCP,
};

struct wg_decoded {
    enum wg_kind kind;
    enum wg_form form;
    unsigned length;
    int32_t distance;   /* to a target, from the instruction's end */
    unsigned condition; /* of a branch */
    unsigned width;     /* the bytes of a string's element */
    bool repeats;       /* it is a string instruction with rep */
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

/* Takes in the distance that ends an instruction, which has 1 or 4 bytes. */
static inline void wg_decode_target(struct wg_decoded *d, enum wg_form form, const uint8_t *distance, unsigned bytes)
{
    d->form = d->width == 2 ? WG_STEPPED : form; /* makers differ on what that prefix means here */
    d->length += bytes;
    if (bytes == 1)
        d->distance = (int8_t)*distance;
    else
        memcpy(&d->distance, distance, sizeof d->distance);
}

/* An opcode that follows the escape byte 0x0f. */
static inline void wg_decode_escaped(struct wg_decoded *d, const uint8_t *op)
{
    d->length++;
    if ((*op & 0xf0) == 0x80) {
        d->condition = *op & 0xf;
        wg_decode_target(d, WG_BRANCH, op + 1, 4);
    } else if (*op == 0x05) {
        d->kind = WG_SYSCALL;
        d->form = WG_ENTER_KERNEL;
    } else if (*op == 0x31) {
        d->form = WG_RDTSC;
    } else if (*op == 0x01 && op[1] == 0xf9) {
        d->form = WG_RDTSCP;
        d->length++;
    } else if (*op == 0x01 || *op == 0x34) { /* xend among others, and sysenter */
        d->form = WG_STEPPED;
    }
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
    switch (*op) {
    case 0x0f:
        wg_decode_escaped(&d, op + 1);
        break;
    case 0x70 ... 0x7f:
        d.condition = *op & 0xf;
        wg_decode_target(&d, WG_BRANCH, op + 1, 1);
        break;
    case 0xe9: case 0xeb:
        wg_decode_target(&d, WG_JUMP, op + 1, *op == 0xeb ? 1 : 4);
        break;
    case 0xe8:
        d.kind = WG_CALL;
        wg_decode_target(&d, WG_DIRECT_CALL, op + 1, 4);
        break;
    case 0xc3:
        d.form = WG_RETURN;
        break;
    case 0xff: { /* 2 to 5 are the indirect calls and jumps */
        const unsigned operation = op[1] >> 3 & 7;
        d.kind = operation == 2 ? WG_CALL : d.kind;
        d.form = operation >= 2 && operation <= 5 ? WG_STEPPED : WG_STRAIGHT;
        break;
    }
    case 0x86: case 0x87: /* xchg with memory locks without a prefix */
        d.kind = op[1] < 0xc0 ? WG_ATOMIC : d.kind;
        break;
    case 0xa4 ... 0xa7: case 0xaa ... 0xaf: {
        const uint8_t family = plain_addresses ? *op & 0xfe : 0;
        d.form = !rep ? WG_STRAIGHT : family == 0xa4 ? WG_REP_MOVS : family == 0xaa ? WG_REP_STOS : WG_STEPPED;
        d.width = *op & 1 ? d.width : 1;
        d.repeats = rep;
        break;
    }
    case 0xc6: case 0xc7: /* xabort and xbegin, among moves */
        d.form = op[1] == 0xf8 ? WG_STEPPED : WG_STRAIGHT;
        break;
    case 0x9c: case 0x9d: /* pushf and popf */
    case 0xc2: case 0xca ... 0xcf: case 0xf1: /* other returns, and interrupts */
    case 0xd5:            /* the prefix of APX, which may come before a jump */
    case 0xe0 ... 0xe3:   /* loops */
        d.form = WG_STEPPED;
    }
    return d;
}

/* Whether a branch is taken. An odd condition is the opposite of the one before it. */
static inline bool wg_condition_holds(unsigned condition, uint64_t flags)
{
    const bool carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1, sign = flags >> 7 & 1, overflow = flags >> 11 & 1;
    const bool holds[] = {overflow, carry, zero, carry || zero, sign, parity, sign != overflow, zero || sign != overflow};
    return holds[condition / 2] != (condition & 1);
}

/* Whether an instruction may have an operand that is relative to its own address. It errs towards yes. */
static inline bool wg_may_be_relative(const uint8_t *start, unsigned length)
{
    for (unsigned i = 1; i + sizeof(int32_t) < length; i++)
        if ((start[i] & 0xc7) == 0x05)
            return true;
    return false;
}

#endif
