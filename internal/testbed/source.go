package testbed

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"millrace/internal/sandbox"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/schema"
)

// Source is the database that a cluster works on.
type Source interface {
	// Config is its part of the services' config file.
	Config() string
	// Keyspace makes an empty one, for documents or for metadata.
	Keyspace(ctx context.Context, name string) (schema.Keyspace, error)
	// Write stores a document, or with no body deletes it. It returns meta.cas of that change, or "" if it cannot tell.
	Write(ctx context.Context, keyspace schema.Keyspace, key string, body []byte) (cas string, err error)
	// Read returns nil for a missing document.
	Read(ctx context.Context, keyspace schema.Keyspace, key string) ([]byte, error)
}

// FailsOver is a Source that can lose writes that it has acknowledged.
type FailsOver interface {
	// StopReplicating puts the keyspace's later writes at risk, until failOver is called. That undoes those
	// of the keys that affected reports, which choice picks. No Write may overlap either call.
	StopReplicating(ctx context.Context, keyspace schema.Keyspace, choice uint64) (affected func(key string) bool, failOver func() error, err error)
}

// Sandbox is a Source in this process, with a bucket for each keyspace.
type Sandbox struct {
	Server     *sandbox.Server
	Store      store.Store
	partitions int
}

// OpenSandbox keeps its data under dir.
func OpenSandbox(dir string, partitions int) (*Sandbox, error) {
	server, err := sandbox.Open(sandbox.Options{Dir: filepath.Join(dir, "sandbox"), User: user, Password: password, Partitions: partitions})
	if err != nil {
		return nil, err
	}
	return &Sandbox{server, couchbase.Open([]couchbase.Cluster{{URL: "couchbase://" + server.KVAddr(), User: user, Password: password}}), partitions}, nil
}

// Close stops the sandbox.
func (s *Sandbox) Close() error { return errors.Join(s.Store.Close(), s.Server.Close()) }

// Config implements Source.
func (s *Sandbox) Config() string {
	return "clusters: [{url: 'couchbase://" + s.Server.KVAddr() + "', user: " + user + ", password: " + password + "}]\n"
}

// Keyspace implements Source.
func (s *Sandbox) Keyspace(_ context.Context, name string) (schema.Keyspace, error) {
	keyspace := schema.NewKeyspace(name, "", "")
	return keyspace, s.Server.CreateKeyspace(keyspace)
}

// Write implements Source.
func (s *Sandbox) Write(ctx context.Context, keyspace schema.Keyspace, key string, body []byte) (string, error) {
	documents, err := s.Store.Documents(ctx, keyspace)
	if err != nil {
		return "", err
	}
	write := store.Write{Key: []byte(key), Body: body}
	if body == nil {
		write.Op = store.Delete
	}
	cas, err := documents.Write(ctx, write)
	return strconv.FormatUint(cas, 10), err
}

// Read implements Source.
func (s *Sandbox) Read(ctx context.Context, keyspace schema.Keyspace, key string) ([]byte, error) {
	documents, err := s.Store.Documents(ctx, keyspace)
	if err != nil {
		return nil, err
	}
	found, err := documents.Get(ctx, []byte(key))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return found.Body, err
}

// StopReplicating implements FailsOver, for a fifth of the vBuckets.
func (s *Sandbox) StopReplicating(ctx context.Context, keyspace schema.Keyspace, choice uint64) (func(string) bool, func() error, error) {
	source, err := s.Store.Source(ctx, keyspace)
	if err != nil {
		return nil, nil, err
	}
	s.Server.HoldPersistence(keyspace.Bucket)
	kept, err := source.HighSeqs(ctx)
	var failing []uint16
	for partition := int(choice % 5); partition < s.partitions; partition += 5 {
		failing = append(failing, uint16(partition))
	}
	affected := func(key string) bool { return slices.Contains(failing, schema.VBucketOf([]byte(key), s.partitions)) }
	return affected, func() (err error) {
		defer s.Server.ReleasePersistence(keyspace.Bucket)
		for _, partition := range failing {
			err = errors.Join(err, s.Server.Failover(keyspace.Bucket, partition, kept[partition]))
		}
		return err
	}, err
}
