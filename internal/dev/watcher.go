package dev

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settleTime lets an editor finish the several steps of one save.
const settleTime = 100 * time.Millisecond

// watcher tells when numbered groups of files have been saved. It watches their
// folders, since many editors save by renaming a new file over the old one.
type watcher struct {
	events *fsnotify.Watcher
	groups map[int][]string
}

func newWatcher() (*watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watch for saved files: %w", err)
	}
	return &watcher{events, map[int][]string{}}, nil
}

func (w *watcher) close() { _ = w.events.Close() }

// watch adds paths to a group. A symbolic link is watched along with its target.
func (w *watcher) watch(group int, paths []string) error {
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		// One folder must have one name here, since its events carry only the first.
		folder, err := filepath.EvalSymlinks(filepath.Dir(absolute))
		if err != nil {
			return err
		}
		names := []string{filepath.Join(folder, filepath.Base(absolute))}
		if target, err := filepath.EvalSymlinks(absolute); err == nil {
			names = append(names, target)
		}
		for _, name := range names {
			if err := w.events.Add(filepath.Dir(name)); err != nil {
				return fmt.Errorf("watch %s: %w", path, err)
			}
			if !slices.Contains(w.groups[group], name) {
				w.groups[group] = append(w.groups[group], name)
			}
		}
	}
	return nil
}

// next waits for a save, and returns the groups that it touched.
func (w *watcher) next(ctx context.Context) ([]int, error) {
	saved := map[int]bool{}
	var settled <-chan time.Time
	mark := func(touched func(names []string) bool) {
		for group, names := range w.groups {
			if touched(names) {
				saved[group], settled = true, time.After(settleTime)
			}
		}
	}
	for {
		select {
		case event := <-w.events.Events:
			mark(func(names []string) bool { return event.Op != fsnotify.Chmod && slices.Contains(names, event.Name) })
		case err := <-w.events.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) {
				return nil, fmt.Errorf("watch for saved files: %w", err)
			}
			mark(func([]string) bool { return true })
		case <-settled:
			return slices.Sorted(maps.Keys(saved)), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
