/*
 * Writes with data on the cxi provider. It always offers completion data, but
 * fi_writedata works only from libfabric 2.5, and only if a variable says so.
 */
#include "ofi.h"

#include <stdlib.h>
#include <strings.h>

#define VARIABLE "FI_CXI_ENABLE_WRITEDATA"

static bool set_by_driver;

void wg_ofi_cxi_enable_data(void)
{
    if (!getenv(VARIABLE))
        set_by_driver = setenv(VARIABLE, "1", 1) == 0;
}

/* The variable takes the optimized memory regions from every domain that has completion data. */
void wg_ofi_cxi_leave_out_data(struct fi_info *info)
{
    if (set_by_driver)
        info->domain_attr->cq_data_size = 0;
}

const char *wg_ofi_cxi_lacks_data(void)
{
    static const char *const yes[] = {"1", "true", "yes", "on"};
    const char *value = getenv(VARIABLE);
    if (wg_ofi.fi_version() < WG_OFI_VERSION(2, 5))
        return "cxi has --cq-data only from libfabric 2.5";
    for (size_t i = 0; value && i < sizeof yes / sizeof *yes; i++)
        if (strcasecmp(value, yes[i]) == 0)
            return NULL;
    return "your " VARIABLE " turns off --cq-data on cxi";
}
