#include "library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__aarch64__)
#define MULTIARCH "lib/aarch64-linux-gnu"
#else
#define MULTIARCH "lib/x86_64-linux-gnu"
#endif

/* Lazy, because libucm calls libucs, which can only be loaded after it. */
#define DLOPEN_FLAGS (RTLD_LAZY | RTLD_GLOBAL)

int wg_dlopen(const char *prefix, const char *soname, const char *package, void **handle, struct wg_error *error)
{
    static const char *const folders[] = {"lib", "lib64", MULTIARCH};
    if (!*prefix) {
        if ((*handle = dlopen(soname, DLOPEN_FLAGS)))
            return WG_OK;
        return wg_fail(error, WG_UNAVAILABLE, "%s; install %s, or name a build with --prefix", dlerror(), package);
    }
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        char path[WG_PATH_MAX + 2 * WG_NAME_MAX];
        snprintf(path, sizeof path, "%s/%s/%s", prefix, folders[i], soname);
        if (access(path, F_OK) != 0)
            continue;
        if ((*handle = dlopen(path, DLOPEN_FLAGS)))
            return WG_OK;
        return wg_fail(error, WG_FAILED, "%s", dlerror());
    }
    return wg_fail(error, WG_FAILED, "%s has no %s in lib, lib64 or " MULTIARCH "; --prefix names an installed build",
                   prefix, soname);
}

static size_t round_up(size_t n, size_t align)
{
    return (n + align - 1) & ~(align - 1);
}

static void find_build_id(const char *notes, size_t len, size_t align, char hex[WG_NAME_MAX])
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= len;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t name = at + sizeof *note, desc = round_up(name + note->n_namesz, align);
        if (desc + note->n_descsz > len)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(notes + name, "GNU", 4) == 0) {
            for (size_t i = 0; i < note->n_descsz && 2 * i + 2 < WG_NAME_MAX; i++)
                snprintf(hex + 2 * i, 3, "%02x", (unsigned char)notes[desc + i]);
            return;
        }
        at = round_up(desc + note->n_descsz, align);
    }
}

struct search {
    const struct wg_driver *driver;
    struct wg_library *found;
    int count, max;
};

static bool belongs(const struct wg_driver *driver, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < sizeof driver->libraries / sizeof *driver->libraries; i++)
        if (driver->libraries[i] && strncmp(name, driver->libraries[i], strlen(driver->libraries[i])) == 0)
            return true;
    return false;
}

static void describe(const struct dl_phdr_info *info, struct wg_library *library)
{
    if (!realpath(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", library->path))
        snprintf(library->path, sizeof library->path, "%s", info->dlpi_name);
    library->build_id[0] = '\0';
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *h = &info->dlpi_phdr[i];
        if (h->p_type == PT_NOTE)
            find_build_id((const char *)(info->dlpi_addr + h->p_vaddr), h->p_memsz, h->p_align == 8 ? 8 : 4,
                          library->build_id);
    }
}

static int visit(struct dl_phdr_info *info, size_t size, void *arg)
{
    (void)size;
    struct search *s = arg;
    if (s->count < s->max && belongs(s->driver, info->dlpi_name))
        describe(info, &s->found[s->count++]);
    return 0;
}

int wg_libraries(const struct wg_driver *driver, struct wg_library *found, int max)
{
    struct search s = {driver, found, 0, max};
    dl_iterate_phdr(visit, &s);
    return s.count;
}

/* The address that is looked for comes in as the code's start. */
static int visit_code(struct dl_phdr_info *info, size_t size, void *arg)
{
    (void)size;
    struct wg_code *code = arg;
    for (const ElfW(Phdr) *h = info->dlpi_phdr; h < info->dlpi_phdr + info->dlpi_phnum; h++) {
        const uintptr_t start = info->dlpi_addr + h->p_vaddr;
        if (h->p_type == PT_LOAD && code->start - start < h->p_memsz) {
            describe(info, &code->file);
            code->start = start;
            code->end = start + h->p_memsz;
            code->offset = h->p_offset;
            code->engine = !*info->dlpi_name;
            return 1;
        }
    }
    return 0;
}

bool wg_find_code(uintptr_t address, struct wg_code *code)
{
    code->start = address;
    return dl_iterate_phdr(visit_code, code);
}
