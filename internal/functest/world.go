package functest

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

// world is a case's consumer.World. Only one goroutine uses it.
type world struct {
	// Store is nil: an offline worker calls only the methods that world has itself.
	store.Store
	*testCase
	source schema.Keyspace
	now    time.Time

	versions map[address]*schema.Change
	seq, cas uint64
	// changes are those of the source that the function has yet to get.
	changes []*schema.Change
	agenda  []appointment

	replies canned[reply]
	answers canned[answer]
	// effects are those since the last expect step, by kind.
	effects map[string][]any
	lines   []string
	// stopped is why the case cannot go on.
	stopped error
}

type address struct {
	keyspace schema.Keyspace
	key      string
}

const maxLines = 50

func newWorld(c *testCase, source schema.Keyspace) *world {
	return &world{testCase: c, source: source, now: c.Now, versions: map[address]*schema.Change{},
		replies: canned[reply]{c.Replies, map[int]bool{}}, answers: canned[answer]{c.Answers, map[int]bool{}},
		effects: map[string][]any{}, lines: []string{}}
}

func (w *world) note(kind string, effect any) { w.effects[kind] = append(w.effects[kind], effect) }
func (w *world) stop(cause error)             { w.stopped = cmp.Or(w.stopped, cause) }

// Now implements consumer.World.
func (w *world) Now() time.Time { return w.now }

// Log implements consumer.World.
func (w *world) Log(line string) {
	line = strings.TrimSuffix(line, " ")
	if w.note(logs, line); len(w.lines) < maxLines {
		w.lines = append(w.lines, shortened(line))
	}
}

// OnPostgres serves store.OnPostgres.
func (w *world) OnPostgres(bucket string) bool { return slices.Contains(w.Postgres, bucket) }

// CheckKeyspace implements store.Store: every keyspace exists.
func (*world) CheckKeyspace(context.Context, schema.Keyspace) error { return nil }

// Documents implements store.Store.
func (w *world) Documents(_ context.Context, keyspace schema.Keyspace) (store.Documents, error) {
	return collection{w, keyspace}, nil
}

// write makes a document's next version. As on Couchbase, its CAS is the time in nanoseconds.
func (w *world) write(keyspace schema.Keyspace, write *store.Write) (*schema.Change, error) {
	at := address{keyspace, string(write.Key)}
	before := w.versions[at]
	w.seq, w.cas = w.seq+1, max(w.cas+1, uint64(w.now.UnixNano()))
	after, err := couchbase.ImitateWrite(before, write, w.cas, w.seq)
	if err != nil {
		return nil, err
	}
	after.Collection, after.Partition = &schema.Collection{Keyspace: keyspace}, schema.VBucketOf(write.Key, schema.MostVBuckets)
	isRow, existed := w.OnPostgres(keyspace.Bucket), before != nil && before.Op == schema.Mutation
	if after.Revision = 1; existed || before != nil && !isRow {
		after.Revision += before.Revision
	}
	w.versions[at] = after
	if w.schedule(at, after); isTimer(after.Key) || !keyspace.Overlaps(w.source) {
		return after, nil
	}
	event := *after
	if isRow {
		if event.Ordinal = 1; w.Before && existed {
			event.Xattrs = slices.Clone(event.Xattrs).Append(schema.BeforeXattr, before.Body)
		}
	}
	w.changes = append(w.changes, &event)
	return after, nil
}

// describe shows a document, whose version is nil if it has never been stored.
func describe(at address, version *schema.Change) map[string]any {
	shown := map[string]any{"in": at.keyspace.String(), "id": at.key}
	if shown["deleted"] = version == nil || version.Op != schema.Mutation; shown["deleted"] == true {
		return shown
	}
	if shown["expiry"] = nil; version.Expiry != 0 {
		shown["expiry"] = formatTime(time.Unix(int64(version.Expiry), 0))
	}
	if version.JSON {
		shown["doc"] = decoded(version.Body)
	} else {
		shown["base64"] = base64.StdEncoding.EncodeToString(version.Body)
	}
	return shown
}

func formatTime(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

// collection is what the function's bindings and timers reach.
type collection struct {
	*world
	keyspace schema.Keyspace
}

func (c collection) Get(ctx context.Context, key []byte) (store.Document, error) {
	return c.Lookup(ctx, key, nil)
}

func (c collection) Lookup(ctx context.Context, key []byte, paths []store.Path) (store.Document, error) {
	version, err := c.Current(ctx, key)
	if err != nil {
		return store.Document{}, err
	}
	return couchbase.ImitateLookup(version, paths)
}

func (c collection) Current(_ context.Context, key []byte) (*schema.Change, error) {
	if version := c.versions[address{c.keyspace, string(key)}]; version != nil {
		return new(*version), nil
	}
	return nil, store.ErrNotFound
}

func (c collection) Write(_ context.Context, write store.Write) (uint64, error) {
	version, err := c.write(c.keyspace, &write)
	if err != nil {
		return 0, err
	}
	// Only cursor_aware writes macros, and that is no doing of the handler's.
	if !isTimer(write.Key) && !slices.ContainsFunc(write.Edits, func(edit store.Edit) bool { return edit.Macro }) {
		c.note(writes, describe(address{c.keyspace, string(write.Key)}, version))
	}
	return version.CAS, nil
}

func (c collection) Send(write store.Write, done func(uint64, error)) {
	done(c.Write(context.Background(), write))
}
