/*
 * Finds the allocators by where calls of them lead. A library that hooks malloc,
 * as UCX can, rewrites the slots through which the others call it, so the slots
 * are read as well as the names looked up.
 */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "trace.h"

static const char *const names[] = {
    "malloc", "calloc", "realloc", "reallocarray", "memalign", "posix_memalign", "aligned_alloc", "valloc", "pvalloc",
    /* C++'s new and new[], which an allocator may provide without calling malloc. */
    "_Znwm", "_Znam", "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t", NULL,
};

struct found {
    uintptr_t *entries;
    int count, max;
};

static void add(struct found *f, uintptr_t entry)
{
    for (int i = 0; i < f->count; i++)
        if (f->entries[i] == entry)
            return;
    if (entry && f->count < f->max)
        f->entries[f->count++] = entry;
}

#if WG_CAN_TRACE

/* glibc has made the addresses in a dynamic section absolute, unless that is read-only. */
static const void *table(const struct dl_phdr_info *info, uintptr_t address)
{
    return (const void *)(address < info->dlpi_addr ? info->dlpi_addr + address : address);
}

static void read_slots(struct found *f, const struct dl_phdr_info *info, const uintptr_t *tags, int at, int bytes)
{
    const Elf64_Sym *symbols = table(info, tags[DT_SYMTAB]);
    const char *strings = table(info, tags[DT_STRTAB]);
    const Elf64_Rela *slots = table(info, tags[at]);
    for (size_t i = 0; i < tags[bytes] / sizeof *slots; i++) {
        const uint64_t type = ELF64_R_TYPE(slots[i].r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
            continue;
        const char *symbol = strings + symbols[ELF64_R_SYM(slots[i].r_info)].st_name;
        for (const char *const *name = names; *name; name++)
            if (strcmp(symbol, *name) == 0)
                add(f, *(const uintptr_t *)(info->dlpi_addr + slots[i].r_offset));
    }
}

static int visit(struct dl_phdr_info *info, size_t size, void *found)
{
    uintptr_t tags[DT_JMPREL + 1] = {0};
    for (const Elf64_Phdr *h = info->dlpi_phdr; h < info->dlpi_phdr + info->dlpi_phnum; h++) {
        if (h->p_type != PT_DYNAMIC)
            continue;
        for (const Elf64_Dyn *d = (const void *)(info->dlpi_addr + h->p_vaddr); d->d_tag != DT_NULL; d++)
            if (d->d_tag > 0 && d->d_tag <= DT_JMPREL)
                tags[d->d_tag] = d->d_un.d_val;
    }
    read_slots(found, info, tags, DT_JMPREL, DT_PLTRELSZ);
    read_slots(found, info, tags, DT_RELA, DT_RELASZ);
    return 0;
}

#endif

int wg_find_allocators(uintptr_t *entries, int max)
{
    struct found f = {entries, 0, max};
    for (const char *const *name = names; *name; name++)
        add(&f, (uintptr_t)dlsym(RTLD_DEFAULT, *name));
#if WG_CAN_TRACE
    dl_iterate_phdr(visit, &f);
#endif
    return f.count;
}
