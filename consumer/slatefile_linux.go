package consumer

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// newSlateFile needs no disk, which may be full or read-only.
func newSlateFile() (file *os.File, remove func(), err error) {
	descriptor, err := unix.MemfdCreate("millrace-slate", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, fmt.Errorf("create shared memory: %w", err)
	}
	file = os.NewFile(uintptr(descriptor), "slate")
	remove = func() { _ = file.Close() }
	if err := file.Truncate(int64(slateBytes)); err != nil {
		remove()
		return nil, nil, err
	}
	return file, remove, nil
}
