package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// ErrNotRunning means that no dev was found.
var ErrNotRunning = errors.New("no millrace dev is running")

// Find returns the address of the dev that runs on the given data folder. With
// none given it tries Default, the current folder, and then each folder in that.
func Find(path string) (Address, error) {
	if path != "" {
		return running(path)
	}
	for _, path := range []string{Default, "."} {
		if address, err := running(path); !errors.Is(err, ErrNotRunning) {
			return address, err
		}
	}
	var found Address
	var paths []string
	published, _ := filepath.Glob(filepath.Join("*", addressFile))
	for _, file := range published {
		if address, err := running(filepath.Dir(file)); err == nil {
			found, paths = address, append(paths, filepath.Dir(file))
		}
	}
	switch len(paths) {
	case 0:
		return Address{}, fmt.Errorf("%w in this folder", ErrNotRunning)
	case 1:
		return found, nil
	}
	return Address{}, fmt.Errorf("a millrace dev is running on each of %s: choose one with --dir", strings.Join(paths, ", "))
}

// running trusts an address only while its folder is locked: after a kill, the
// port may belong to a program that must not be sent the password.
func running(path string) (Address, error) {
	notRunning := fmt.Errorf("%w on %s", ErrNotRunning, path)
	encoded, err := os.ReadFile(filepath.Join(path, addressFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Address{}, notRunning
	} else if err != nil {
		return Address{}, err
	}
	lock := flock.New(filepath.Join(path, lockFile))
	defer lock.Close() //nolint:errcheck // Nothing was written.
	if free, err := lock.TryRLock(); err != nil {
		return Address{}, err
	} else if free {
		return Address{}, notRunning
	}
	var address Address
	if err := json.Unmarshal(encoded, &address); err != nil {
		return Address{}, fmt.Errorf("read %s in %s: %w", addressFile, path, err)
	}
	return address, nil
}
