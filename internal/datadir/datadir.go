// Package datadir is the folder in which dev and sandbox keep their data, and
// through which clients on the same machine find a running dev.
package datadir

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Default is the folder when none is given.
const Default = ".millrace"

const (
	lockFile     = "lock"
	passwordFile = "password"
	addressFile  = "millrace-dev.json"
	// lockPatience outlasts a client's look at the lock, and the exit of a killed holder.
	lockPatience = 500 * time.Millisecond
)

// Dir is a data folder that this process has to itself.
type Dir struct {
	Path string
	// lock is the kernel's, so it ends with the process however that ends.
	lock *flock.Flock
}

// Address is how to reach a dev.
type Address struct {
	URL      string `json:"url"`
	KV       string `json:"kv"`
	User     string `json:"user"`
	Password string `json:"password"`
}

// Open creates the folder if need be, locks it and makes it private. It leaves a later release's as it is.
func Open(ctx context.Context, path string) (*Dir, error) {
	if err := create(path); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	d := &Dir{path, flock.New(filepath.Join(path, lockFile))}
	patient, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if _, err := d.lock.TryLockContext(patient, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another millrace is already running on %s: stop it, or give this one its own --dir", path)
	} else if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	err := settleFormat(path)
	if err == nil {
		err = errors.Join(d.withdraw(), makePrivate(path))
	}
	if err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	return d, nil
}

// create keeps a new or empty folder out of git. One that holds other things is not ours to change.
func create(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if entries, err := os.ReadDir(path); err != nil || len(entries) > 0 {
		return err
	}
	return os.WriteFile(filepath.Join(path, ignoreFile), []byte(ignoreAll), 0o600)
}

// PasswordPath is the file that Password reads.
func (d *Dir) PasswordPath() string { return filepath.Join(d.Path, passwordFile) }

// Password returns the folder's password, which it generates on first use.
func (d *Dir) Password() (string, error) {
	stored, err := os.ReadFile(d.PasswordPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if password := strings.TrimSpace(string(stored)); password != "" {
		return password, nil
	}
	password := rand.Text()
	return password, os.WriteFile(d.PasswordPath(), []byte(password+"\n"), 0o600)
}

// Publish lets clients find this process, until Close.
func (d *Dir) Publish(address Address) error {
	encoded, err := json.Marshal(address)
	if err != nil {
		return err
	}
	// The rename keeps a client from reading half a file.
	path := filepath.Join(d.Path, addressFile)
	if err := os.WriteFile(path+".new", encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Close releases the folder.
func (d *Dir) Close() error { return errors.Join(d.withdraw(), d.lock.Close()) }

func (d *Dir) withdraw() error {
	if err := os.Remove(filepath.Join(d.Path, addressFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
