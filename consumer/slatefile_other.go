//go:build !linux

package consumer

import "os"

// newSlateFile writes every byte, so that a disk that fills later cannot fault the mapping.
func newSlateFile() (file *os.File, remove func(), err error) {
	if file, err = os.CreateTemp("", "millrace-slate-"); err != nil {
		return nil, nil, err
	}
	// Both processes use it by descriptor, and with no name it cannot outlast them.
	_ = os.Remove(file.Name())
	remove = func() { _ = file.Close() }
	if _, err := file.Write(make([]byte, slateBytes)); err != nil {
		remove()
		return nil, nil, err
	}
	return file, remove, nil
}
