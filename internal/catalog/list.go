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

func (b bucket) subject(key string) string { return "$KV." + b.Bucket() + "." + key }

// keys are those of one moment, and include deleted ones. A watch cannot
// give that: while keys are being written, it begins with some twice and some not at all.
func (b bucket) keys(ctx context.Context, pattern string) ([]string, error) {
	_, keys, err := b.look(ctx, pattern)
	return keys, err
}

// look is keys with the stream, whose cached info is of no later a moment.
func (b bucket) look(ctx context.Context, pattern string) (stream jetstream.Stream, keys []string, err error) {
	if stream, err = b.js.Stream(ctx, "KV_"+b.Bucket()); err != nil {
		return nil, nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(b.subject(pattern)))
	if err != nil {
		return nil, nil, err
	}
	for subject := range info.State.Subjects {
		keys = append(keys, strings.TrimPrefix(subject, b.subject("")))
	}
	return stream, keys, nil
}

// List returns the records whose keys match pattern, which may hold NATS wildcards, the last written last.
func (t Table[T]) List(ctx context.Context, pattern string) ([]Entry[T], error) {
	_, entries, err := t.snapshot(ctx, pattern)
	return slices.DeleteFunc(entries, func(e Entry[T]) bool { return e.Deleted }), err
}

// snapshot is List with the deleted records first. It misses nothing up to the stream's cached last sequence number.
func (t Table[T]) snapshot(ctx context.Context, pattern string) (jetstream.Stream, []Entry[T], error) {
	stream, keys, err := t.kv.look(ctx, t.prefix+pattern)
	if err != nil {
		return nil, nil, t.explain("list", pattern, err)
	}
	entries := make([]Entry[T], len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, key := range keys {
		group.Go(func() (err error) {
			if entries[i], err = t.Get(ctx, key[len(t.prefix):]); errors.Is(err, ErrNotFound) {
				entries[i] = Entry[T]{Key: key[len(t.prefix):], Deleted: true}
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(entries, func(a, b Entry[T]) int { return cmp.Compare(a.Revision, b.Revision) })
	return stream, entries, nil
}
