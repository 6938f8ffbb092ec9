package native

// #include "slack.h"
import "C"

import "time"

// SetSlack lets each sleep of a thread of this process last longer by up to slack,
// which is under 2 s. With 0 the thread is as it was. This happens when it next runs.
func SetSlack(thread int, slack time.Duration) { C.wg_set_slack(C.pid_t(thread), C.int(slack)) }
