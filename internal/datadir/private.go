package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

const (
	ignoreFile = ".gitignore"
	ignoreAll  = "*\n"
	// others are the permissions of everyone but the owner.
	others = 0o077
)

// stores are the entries that hold data, or room for it.
var stores = []string{"jetstream", "sandbox", "millrace-reserve", passwordFile}

// makePrivate closes the data to other users: what is there, and whatever this process writes from now on.
// A folder that holds other things too keeps its own mode.
func makePrivate(path string) error {
	syscall.Umask(others)
	for _, name := range stores {
		if err := closeTree(path, name); err != nil {
			return fmt.Errorf("%w: the user that runs millrace must own its data", err)
		}
	}
	ours, err := isOurs(path)
	if err != nil || !ours {
		return err
	}
	// The top of a mounted volume may be another user's.
	if err := os.Chmod(path, 0o700); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// isOurs reports whether the folder was empty when millrace first opened it, or holds nothing else.
func isOurs(path string) (bool, error) {
	if text, _ := os.ReadFile(filepath.Join(path, ignoreFile)); string(text) == ignoreAll {
		return true, nil
	}
	entries, err := os.ReadDir(path)
	known := append([]string{lockFile, formatFile, addressFile, "demo", "lost+found"}, stores...)
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !slices.Contains(known, entry.Name()) }), err
}

// closeTree follows no link but root.
func closeTree(parent, root string) error {
	return fs.WalkDir(os.DirFS(parent), root, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil && info.Mode()&fs.ModeSymlink == 0 && info.Mode()&others != 0 {
			err = os.Chmod(filepath.Join(parent, path), info.Mode()&^others)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}
