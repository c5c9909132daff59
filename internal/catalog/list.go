package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// readers is how many of a list's records are asked for at once.
const readers = 32

type bucket struct {
	jetstream.KeyValue
	js jetstream.JetStream
}

// keys are those of one moment, and include deleted ones. A watch cannot
// give that: while keys are being written, it begins with some twice and some not at all.
func (b bucket) keys(ctx context.Context, pattern string) (keys []string, err error) {
	stream, err := b.js.Stream(ctx, "KV_"+b.Bucket())
	if err != nil {
		return nil, err
	}
	prefix := "$KV." + b.Bucket() + "."
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(prefix+pattern))
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		keys = append(keys, strings.TrimPrefix(subject, prefix))
	}
	return keys, nil
}

// List returns the records whose keys match pattern, which may hold NATS wildcards, the last written last.
func (t Table[T]) List(ctx context.Context, pattern string) ([]Entry[T], error) {
	keys, err := t.kv.keys(ctx, t.prefix+pattern)
	if err != nil {
		return nil, t.explain("list", pattern, err)
	}
	entries := make([]Entry[T], len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, key := range keys {
		group.Go(func() (err error) {
			if entries[i], err = t.Get(ctx, key[len(t.prefix):]); errors.Is(err, ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b Entry[T]) int { return cmp.Compare(a.Revision, b.Revision) })
	return slices.DeleteFunc(entries, func(e Entry[T]) bool { return e.Revision == 0 }), nil
}
