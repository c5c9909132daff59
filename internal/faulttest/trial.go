package faulttest

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/client"
	"millrace/internal/tasks"
	"millrace/internal/testbed"
	"millrace/schema"
)

var (
	//go:embed mirror.js
	mirrorCode string
	//go:embed enrich.js
	enrichCode string
	//go:embed report.js
	reportCode string
)

var functions = []string{mirror, enrich}

// patience is how long a cluster with no fault in force may take to get its work done.
const patience = 2 * time.Minute

// Trial is a cluster with the test's functions deployed, and its history so far.
type Trial struct {
	*testbed.Cluster
	*recorder
	witness        *httptest.Server
	src, dst, meta schema.Keyspace
	// writing is held for each of the application's writes.
	writing sync.Mutex
}

// Start takes o.Heard for itself.
func Start(ctx context.Context, o testbed.Options) (t *Trial, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t = &Trial{recorder: newRecorder()}
	for name, keyspace := range map[string]*schema.Keyspace{"src": &t.src, "dst": &t.dst, "meta": &t.meta} {
		if *keyspace, err = o.Source.Keyspace(ctx, name); err != nil {
			return nil, err
		}
	}
	o.Heard = t.heard
	if t.Cluster, err = testbed.Start(ctx, o); err != nil {
		return nil, err
	}
	t.witness = httptest.NewServer(t.recorder)
	if err := errors.Join(t.Deploy(ctx, mirror, mirrorCode+reportCode), t.Deploy(ctx, enrich, enrichCode+reportCode)); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close kills the cluster.
func (t *Trial) Close() {
	t.Cluster.Close()
	t.witness.Close()
}

// Deploy gives the code whichever of the bindings src and dst it names.
func (t *Trial) Deploy(ctx context.Context, name, code string) error {
	fn := schema.Function{Name: name, Code: code, Settings: schema.Settings{"worker_count": 16}, Config: schema.Config{
		SourceBucket: t.src.Bucket, SourceScope: t.src.Scope, SourceCollection: t.src.Collection,
		MetadataBucket: t.meta.Bucket, MetadataScope: t.meta.Scope, MetadataCollection: t.meta.Collection,
		URLs: []schema.URLBinding{{Alias: "witness", URL: t.witness.URL}},
	}}
	for alias, keyspace := range map[string]schema.Keyspace{"src": t.src, "dst": t.dst} {
		if regexp.MustCompile(`\b` + alias + `\[`).MatchString(code) {
			fn.Config.Buckets = append(fn.Config.Buckets, schema.BucketBinding{
				Alias: alias, Bucket: keyspace.Bucket, Scope: keyspace.Scope, Collection: keyspace.Collection, Access: "rw"})
		}
	}
	if err := t.Client.Import(ctx, fn); err != nil {
		return err
	}
	return t.Client.Deploy(ctx, name, client.DeployOptions{})
}

// UnderLoad calls disturb while the application writes, lets the cluster settle, and returns the history.
// That is incomplete if there is an error.
func (t *Trial) UnderLoad(ctx context.Context, seed uint64, rate int, disturb func(context.Context) error) (*History, error) {
	load, stop := context.WithCancel(ctx)
	group, load := errgroup.WithContext(load)
	group.Go(func() error { return t.Write(load, seed, rate) })
	for _, function := range functions {
		group.Go(func() error { t.keepWaiting(load, function); return nil })
	}
	group.Go(func() error {
		defer stop()
		return disturb(load)
	})
	err := group.Wait()
	if err == nil {
		err = t.settle(ctx)
	}
	return t.snapshot(), err
}

// snapshot is not changed by what the cluster does later.
func (t *Trial) snapshot() *History {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := &History{Keys: map[string]*Story{}, Faults: slices.Clone(t.history.Faults), Waits: maps.Clone(t.history.Waits)}
	for key, story := range t.history.Keys {
		own := *story
		own.Firings, own.Runs = slices.Clone(story.Firings), nil
		for _, run := range story.Runs {
			own.Runs = append(own.Runs, new(*run))
		}
		h.Keys[key] = &own
	}
	return h
}

// persist repeats a step until it succeeds, and fails with its last error when patience runs out.
func persist(ctx context.Context, what string, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	if err := tasks.Retry(ctx, func(err error) { last = err }, func() error { return step(ctx) }); err != nil {
		return fmt.Errorf("%s: %w", what, errors.Join(err, last))
	}
	return nil
}

var failedOn = regexp.MustCompile(`failed on v(\d+)`)

// settle waits for the events and the timers, and then reads what they have left.
func (t *Trial) settle(ctx context.Context) error {
	for _, function := range functions {
		err := persist(ctx, "wait for "+function, func(ctx context.Context) error {
			if err := t.wait(ctx, function); err != nil {
				return err
			}
			timers, err := t.Client.Timers(ctx, function, client.TimerFilter{Limit: 1})
			if err != nil {
				return err
			} else if timers.Total > 0 {
				return fmt.Errorf("%d timers are left", timers.Total)
			}
			return t.readLetters(ctx, function)
		})
		if err != nil {
			status, _ := t.Client.Status(ctx, function) // It is only an aid.
			return fmt.Errorf("%w; status: %s", err, status.Problem)
		}
	}
	for key := range t.snapshot().Keys {
		final, noFinal := t.read(ctx, t.src, key)
		copied, noCopy := t.read(ctx, t.dst, key)
		if err := errors.Join(noFinal, noCopy); err != nil {
			return err
		}
		t.with(func(h *History) { h.Keys[key].Final, h.Keys[key].Copy = final, copied })
	}
	return nil
}

func (t *Trial) readLetters(ctx context.Context, function string) error {
	letters, err := t.Client.DeadLetters(ctx, function, client.DeadLetterFilter{Limit: 100_000})
	for _, letter := range letters {
		version := 0
		if match := failedOn.FindStringSubmatch(letter.Error); match != nil {
			version, _ = strconv.Atoi(match[1]) // It is digits.
		} else {
			t.Note("test", fmt.Sprintf("%s has a dead letter: %s", letter.Key, letter.Error))
		}
		t.with(func(h *History) { h.story(letter.Key).Letters = append(h.story(letter.Key).Letters, version) })
	}
	return err
}
