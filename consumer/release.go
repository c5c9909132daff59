package consumer

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"millrace/internal/tasks"
)

// A worker is at rest when it allocates less than restBytes in restTime. It
// releases memory only if it has allocated workBytes since it last did.
const restTime, restBytes, workBytes = 2 * time.Second, 256 << 10, 4 << 20

// releaseAtRest gives the memory of a burst back to the system, which Go would take many minutes over.
func releaseAtRest(ctx context.Context) {
	var released uint64
	for before := allocated(); tasks.Tick(ctx, restTime) == nil; before = allocated() {
		if now := allocated(); now-before < restBytes && now-released >= workBytes {
			// Pools take two collections to empty, and each halves the executors' stacks.
			runtime.GC()
			debug.FreeOSMemory()
			released = now
		}
	}
}
