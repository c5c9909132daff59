package broker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// walkLive visits the tree root in parent. It passes over files that are removed meanwhile, but root must exist.
func walkLive(parent, root string, visit func(path string, entry fs.DirEntry) error) error {
	return fs.WalkDir(os.DirFS(parent), root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = visit(filepath.Join(parent, path), entry)
		}
		if errors.Is(err, fs.ErrNotExist) && path != root {
			return nil
		}
		return err
	})
}

func syncTree(parent, root string) error {
	return walkLive(parent, root, func(path string, _ fs.DirEntry) error { return syncFile(path) })
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
