package native

// #include "driver.h"
// extern const struct wg_driver wg_verbs_driver;
import "C"

func init() { Drivers = append(Drivers, newDriver(&C.wg_verbs_driver)) }
