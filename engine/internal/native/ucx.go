package native

// #include "driver.h"
// extern const struct wg_driver wg_ucx_driver;
import "C"

func init() { Drivers = append(Drivers, newDriver(&C.wg_ucx_driver)) }
