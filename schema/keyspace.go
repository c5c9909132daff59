// Package schema holds every format that millrace stores or exchanges.
// It imports no other millrace package.
package schema

import (
	"fmt"
	"strings"
)

const (
	// DefaultName is the scope and the collection that every bucket has.
	DefaultName = "_default"
	// Wildcard stands for every scope or every collection.
	Wildcard = "*"
	// SystemScope holds Couchbase's own documents, which no function sees.
	SystemScope = "_system"
)

// Keyspace names a collection, or with wildcards a set of them.
type Keyspace struct {
	Bucket     string `json:"bucket"`
	Scope      string `json:"scope"`
	Collection string `json:"collection"`
}

// NewKeyspace fills an empty scope or collection with DefaultName.
func NewKeyspace(bucket, scope, collection string) Keyspace {
	if scope == "" {
		scope = DefaultName
	}
	if collection == "" {
		collection = DefaultName
	}
	return Keyspace{bucket, scope, collection}
}

// ParseKeyspace reads "bucket" or "bucket.scope.collection". Only a bucket's
// name can hold dots, so the last two parts are the scope and the collection.
func ParseKeyspace(text string) (Keyspace, error) {
	parts := strings.Split(text, ".")
	n := len(parts)
	if n == 1 && text != "" {
		return NewKeyspace(text, "", ""), nil
	}
	if n < 3 || parts[0] == "" || parts[n-2] == "" || parts[n-1] == "" {
		return Keyspace{}, fmt.Errorf("keyspace %q is neither bucket nor bucket.scope.collection", text)
	}
	return Keyspace{strings.Join(parts[:n-2], "."), parts[n-2], parts[n-1]}, nil
}

func (k Keyspace) String() string { return k.Bucket + "." + k.Scope + "." + k.Collection }

// HasWildcard reports whether k can stand for more than one collection.
func (k Keyspace) HasWildcard() bool { return k.Scope == Wildcard || k.Collection == Wildcard }

// Overlaps reports whether some collection could belong to both keyspaces.
func (k Keyspace) Overlaps(other Keyspace) bool {
	match := func(a, b string) bool { return a == b || a == Wildcard || b == Wildcard }
	return k.Bucket == other.Bucket && match(k.Scope, other.Scope) && match(k.Collection, other.Collection)
}
