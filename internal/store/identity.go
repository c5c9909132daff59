package store

import (
	"context"
	"errors"
	"fmt"

	"millrace/schema"
)

// ErrReplaced means that a source is no longer the one that a log was made for, so no position in it means anything.
var ErrReplaced = errors.New("has been deleted and created again, restored or replaced")

// Sources is the part of a Store that reaches changes.
type Sources interface {
	Source(ctx context.Context, keyspace schema.Keyspace) (Source, error)
}

// SourceOf returns the source that a log follows, or ErrReplaced.
func SourceOf(ctx context.Context, s Sources, log schema.Log) (Source, error) {
	source, err := s.Source(ctx, log.Source)
	if err == nil && !Feeds(source, log) {
		return nil, fmt.Errorf("the source %s %w", log.Source, ErrReplaced)
	}
	return source, err
}

// Feeds reports whether a log was made for this source. The oldest logs have no identity.
func Feeds(source Source, log schema.Log) bool {
	return source.Partitions() == log.Partitions && (log.Identity == "" || log.Identity == source.Identity())
}
