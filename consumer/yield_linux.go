package consumer

import (
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// waitTurns keeps this process's share of the CPU, but stops its wake-ups from interrupting others.
// Each worker would otherwise hold up the NATS server that has yet to pass the same change to the rest.
// Later threads inherit this. It is only a hint, so failures do not matter.
func waitTurns() {
	threads, _ := procfs.AllThreads(os.Getpid())
	for _, thread := range threads {
		if attr, err := unix.SchedGetAttr(thread.PID, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
			_ = unix.SchedSetAttr(thread.PID, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: attr.Nice}, 0)
		}
	}
}
