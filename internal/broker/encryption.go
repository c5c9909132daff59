package broker

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
)

// The server passes over a stream that it cannot decrypt, as if there were none, and would
// then make a new one in its place. So it is never left to run without the right key.
var (
	ErrKeyMissing = errors.New("the data is encrypted, and no key is given: set storage.encryption_key as before. Nothing has been changed")
	ErrKeyWrong   = errors.New("storage.encryption_key is not the key that the data is encrypted with. Nothing has been changed")
)

// These lie beside the server's folder while it is being encrypted.
const (
	copyDir  = server.JetStreamStoreDir + ".encrypting"
	plainDir = server.JetStreamStoreDir + ".plain"
)

func anyStreamHas(dir, file string) bool {
	pattern := filepath.Join(server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", "[^.]*", file)
	found, _ := fs.Glob(os.DirFS(dir), pattern) // The pattern is sound.
	return len(found) > 0
}

// open starts the server on data that is new, plain or encrypted.
func (e *Embedded) open() error {
	if err := settleEncryption(e.dir); err != nil {
		return err
	}
	encrypted := anyStreamHas(e.dir, server.JetStreamMetaFileKey)
	if encrypted && e.key == "" {
		return fmt.Errorf("%s: %w", e.dir, ErrKeyMissing)
	}
	if !encrypted && e.key != "" && anyStreamHas(e.dir, server.JetStreamMetaFile) {
		e.log.Info("encrypting the existing data", "data_dir", e.dir)
		if err := errors.Join(encrypt(e.dir, e.key, e.log.Logger), settleEncryption(e.dir)); err != nil {
			return fmt.Errorf("encrypt the data in %s, which takes room for a copy of it: %w", e.dir, err)
		}
	}
	if err := e.start(); err != nil || !encrypted {
		return err
	}
	if e.server.GlobalAccount().JetStreamUsage().Streams == 0 {
		e.Close()
		return fmt.Errorf("%s: %w", e.dir, ErrKeyWrong)
	}
	return nil
}

// encrypt works on a copy. The server rewrites each block in place, after it has stored
// the block's key, so a crash or a full disk at that moment would lose the block.
func encrypt(dir, key string, logger *slog.Logger) error {
	data, work := filepath.Join(dir, server.JetStreamStoreDir), filepath.Join(dir, copyDir)
	if info, err := os.Lstat(data); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a link: move its folder there, or name that folder's parent as data_dir", data)
	}
	copied := filepath.Join(work, server.JetStreamStoreDir)
	if err := os.CopyFS(copied, os.DirFS(data)); err != nil {
		return err
	}
	before, err := survey(work, "", logger)
	if err != nil {
		return err
	}
	if err := removeObstacles(copied); err != nil {
		return err
	}
	// The first start encrypts, and the second reads what it wrote.
	for range 2 {
		after, err := survey(work, key, logger)
		if err != nil {
			return err
		}
		for name, want := range before {
			if got, ok := after[name]; !ok || got != want {
				return fmt.Errorf("the copy of stream %s is not whole, so the data has been left as it was", name)
			}
		}
	}
	if err := syncTree(work, server.JetStreamStoreDir); err != nil {
		return err
	}
	if err := os.Rename(data, filepath.Join(dir, plainDir)); err != nil {
		return err
	}
	if err := os.Rename(copied, data); err != nil {
		return err
	}
	return syncFile(dir)
}

// removeObstacles deletes each stream's index, with which the server would encrypt a block only
// when it is next read, and each empty block, which it would take for corrupt.
func removeObstacles(data string) error {
	files, _ := fs.Glob(os.DirFS(data), "*/streams/*/msgs/*") // The pattern is sound.
	for _, file := range files {
		info, err := os.Stat(filepath.Join(data, file))
		if err == nil && (info.Size() == 0 || info.Name() == "index.db") {
			err = os.Remove(filepath.Join(data, file))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settleEncryption leaves one whole set of data, wherever encrypt has stopped.
func settleEncryption(dir string) error {
	data, plain := filepath.Join(dir, server.JetStreamStoreDir), filepath.Join(dir, plainDir)
	if _, err := os.Lstat(data); errors.Is(err, fs.ErrNotExist) {
		if err := os.Rename(plain, data); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	} else if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(plain), os.RemoveAll(filepath.Join(dir, copyDir)))
}

// extent is what a stream holds, if its messages do not expire.
type extent struct{ last, messages uint64 }

// survey starts a server and stops it.
func survey(dir, key string, logger *slog.Logger) (map[string]extent, error) {
	e := newEmbedded(dir, key, logger)
	if err := e.start(); err != nil {
		return nil, err
	}
	defer e.Close()
	account, err := e.server.JszAccount(&server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true, Config: true})
	if err != nil {
		return nil, err
	}
	extents := map[string]extent{}
	for _, stream := range account.Streams {
		if extents[stream.Name] = (extent{}); stream.Config.MaxAge == 0 && !stream.Config.AllowMsgTTL {
			extents[stream.Name] = extent{stream.State.LastSeq, stream.State.Msgs}
		}
	}
	return extents, nil
}
