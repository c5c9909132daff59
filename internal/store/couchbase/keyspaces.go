package couchbase

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/couchbase/gocbcore/v10"

	"millrace/internal/store"
	"millrace/schema"
)

const (
	bucketsPath = "/pools/default/buckets"
	// newBucketQuota is the least memory, in MiB, that Couchbase gives a bucket.
	newBucketQuota = "100"
)

type bucketInfo struct {
	Name  string     `json:"name"`
	Type  string     `json:"bucketType"`
	UUID  string     `json:"uuid"`
	Nodes []nodeInfo `json:"nodes"`
}

type nodeInfo struct {
	Version string `json:"version"`
}

// runs reports whether some node's version begins so.
func (b bucketInfo) runs(version string) bool {
	return slices.ContainsFunc(b.Nodes, func(node nodeInfo) bool { return strings.HasPrefix(node.Version, version) })
}

func (c *cluster) buckets(ctx context.Context) (buckets []bucketInfo, err error) {
	body, err := c.manage(ctx, bucketsPath, nil)
	if err != nil {
		return nil, fmt.Errorf("list buckets: %w", err)
	}
	err = json.Unmarshal(body, &buckets)
	for _, listed := range buckets {
		if b, ok := c.connected.open.Load(listed.Name); ok && b.(*bucket).uuid != listed.UUID {
			// The list may be older than the connection.
			_ = b.(*bucket).identify()
		}
	}
	return buckets, err
}

func (c *cluster) bucket(ctx context.Context, name string) (bucketInfo, error) {
	buckets, err := c.buckets(ctx)
	if err != nil {
		return bucketInfo{}, err
	}
	i := slices.IndexFunc(buckets, func(b bucketInfo) bool { return b.Name == name })
	if i < 0 {
		return bucketInfo{}, fmt.Errorf("%q: %w", name, store.ErrNoBucket)
	}
	return buckets[i], nil
}

// manifest is a bucket's scopes and collections.
type manifest struct {
	scopes      map[uint32]string
	collections []schema.Collection
}

func (c *cluster) manifest(ctx context.Context, bucket string) (manifest, error) {
	b, err := c.connect(ctx, bucket)
	if err != nil {
		return manifest{}, err
	}
	return b.manifest(ctx)
}

func (b *bucket) manifest(ctx context.Context) (manifest, error) {
	reply, err := await(ctx, func(done func(*gocbcore.GetCollectionManifestResult, error)) (gocbcore.PendingOp, error) {
		return b.agent.GetCollectionManifest(gocbcore.GetCollectionManifestOptions{Deadline: deadline()}, done)
	})
	var sent gocbcore.Manifest
	if err == nil {
		err = json.Unmarshal(reply.Manifest, &sent)
	}
	if err != nil {
		return manifest{}, fmt.Errorf("list collections of bucket %q: %w", b.name, err)
	}
	m := manifest{scopes: map[uint32]string{}}
	for _, scope := range sent.Scopes {
		m.scopes[scope.UID] = scope.Name
		for _, collection := range scope.Collections {
			keyspace := schema.Keyspace{Bucket: b.name, Scope: scope.Name, Collection: collection.Name}
			m.collections = append(m.collections, schema.Collection{Keyspace: keyspace, ID: collection.UID})
		}
	}
	return m, nil
}

func (m manifest) scopeID(name string) (uint32, bool) {
	for id, scope := range m.scopes {
		if scope == name {
			return id, true
		}
	}
	return 0, false
}

// covers reports whether a function on the keyspace sees the collection.
func covers(keyspace, collection schema.Keyspace) bool {
	return collection.Scope != schema.SystemScope && keyspace.Overlaps(collection)
}

// filter returns the narrowest DCP filter that covers the keyspace; nil is the whole bucket.
func (m manifest) filter(keyspace schema.Keyspace) (*gocbcore.OpenStreamFilterOptions, error) {
	if keyspace.Scope == schema.Wildcard {
		return nil, nil
	}
	if id, ok := m.scopeID(keyspace.Scope); ok && keyspace.Collection == schema.Wildcard {
		return &gocbcore.OpenStreamFilterOptions{ScopeID: id}, nil
	}
	for _, collection := range m.collections {
		if collection.Keyspace == keyspace {
			return &gocbcore.OpenStreamFilterOptions{CollectionIDs: []uint32{collection.ID}}, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", keyspace, store.ErrNoCollection)
}

func (c *cluster) Keyspaces(ctx context.Context) ([]schema.Keyspace, error) {
	buckets, err := c.buckets(ctx)
	if err != nil {
		return nil, err
	}
	var keyspaces []schema.Keyspace
	for _, bucket := range buckets {
		m, err := c.manifest(ctx, bucket.Name)
		if err != nil {
			return nil, err
		}
		for _, collection := range m.collections {
			if collection.Scope != schema.SystemScope {
				keyspaces = append(keyspaces, collection.Keyspace)
			}
		}
	}
	return keyspaces, nil
}

func (c *cluster) CheckKeyspace(ctx context.Context, keyspace schema.Keyspace) error {
	if _, err := c.bucket(ctx, keyspace.Bucket); err != nil {
		return err
	}
	m, err := c.manifest(ctx, keyspace.Bucket)
	if err == nil {
		_, err = m.filter(keyspace)
	}
	return err
}

func (c *cluster) CreateKeyspace(ctx context.Context, keyspace schema.Keyspace) error {
	if keyspace.HasWildcard() {
		return fmt.Errorf("cannot create %s: a wildcard is not a name", keyspace)
	}
	scopesPath := bucketsPath + "/" + url.PathEscape(keyspace.Bucket) + "/scopes"
	steps := []struct {
		made schema.Keyspace
		path string
		form url.Values
	}{
		{schema.NewKeyspace(keyspace.Bucket, schema.Wildcard, schema.Wildcard), bucketsPath,
			url.Values{"name": {keyspace.Bucket}, "ramQuota": {newBucketQuota}}},
		{schema.NewKeyspace(keyspace.Bucket, keyspace.Scope, schema.Wildcard), scopesPath,
			url.Values{"name": {keyspace.Scope}}},
		{keyspace, scopesPath + "/" + url.PathEscape(keyspace.Scope) + "/collections",
			url.Values{"name": {keyspace.Collection}}},
	}
	for _, step := range steps {
		err := c.CheckKeyspace(ctx, step.made)
		if errors.Is(err, store.ErrNoBucket) || errors.Is(err, store.ErrNoCollection) {
			err = c.create(ctx, step.made, step.path, step.form)
		}
		if err != nil {
			return fmt.Errorf("create %s: %w", keyspace, err)
		}
	}
	return nil
}

// create returns once the data service knows the new part, which on a real cluster takes a while.
func (c *cluster) create(ctx context.Context, made schema.Keyspace, path string, form url.Values) error {
	if _, err := c.manage(ctx, path, form); err != nil && c.CheckKeyspace(ctx, made) != nil {
		return err
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, c.CheckKeyspace(ctx, made) },
		backoff.WithMaxElapsedTime(time.Minute))
	return err
}
