package couchbase

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"

	"github.com/couchbase/gocbcore/v10"
	"golang.org/x/sync/singleflight"

	"millrace/internal/store"
)

// errRetired fails what is still asked of a bucket that is gone. The next call reaches its successor.
var errRetired = fmt.Errorf("%w: the bucket has been deleted and created again", store.ErrUnavailable)

// bucket is the connections to one bucket, from its creation to its deletion.
//
// gocbcore would redial into a new bucket of the same name, with the old one's vBucket map and
// collection ids, and so write to the wrong places. Deleting a bucket closes its connections,
// so it is enough that each later one is first checked against the bucket's UUID.
type bucket struct {
	cluster    *cluster
	name, uuid string
	partitions int
	agent      *gocbcore.Agent
	// inspectors has one DCP agent, for the questions that only DCP answers.
	inspectors shared[*gocbcore.DCPAgent]
	// lasts ends when the bucket turns out to be gone.
	lasts context.Context
	end   context.CancelCauseFunc
	// about is fetched when it is first needed.
	about      atomic.Pointer[bucketInfo]
	describing singleflight.Group
}

// connect returns the bucket that has the name now, as far as is known.
func (c *cluster) connect(ctx context.Context, name string) (*bucket, error) {
	return c.connected.get(name, func() (*bucket, error) {
		b := &bucket{cluster: c, name: name}
		gate := &gate{PasswordAuthProvider: c.signIn()}
		var err error
		if b.agent, err = c.dial(ctx, name, gate); err != nil {
			return nil, c.unlessStarting(ctx, name, err)
		}
		topology, err := b.agent.ConfigSnapshot()
		if err == nil {
			b.uuid = topology.BucketUUID()
			b.partitions, err = topology.NumVbuckets()
		}
		if err != nil {
			return nil, errors.Join(translate(err), hangUp(b.agent))
		}
		b.lasts, b.end = context.WithCancelCause(context.Background())
		gate.bucket.Store(b)
		return b, nil
	})
}

// unlessStarting believes that a bucket is missing only if the management service agrees.
// A node that is starting says so of every bucket that it has yet to load.
func (c *cluster) unlessStarting(ctx context.Context, name string, err error) error {
	if !errors.Is(err, store.ErrNoBucket) {
		return err
	}
	if _, err := c.bucket(ctx, name); err != nil {
		return err
	}
	return fmt.Errorf("%w: a node has yet to load the bucket %q", store.ErrUnavailable, name)
}

func (b *bucket) Close() error { return errors.Join(b.inspectors.close(), hangUp(b.agent)) }

// describe asks the management service once.
func (b *bucket) describe(ctx context.Context) (bucketInfo, error) {
	if about := b.about.Load(); about != nil {
		return *about, nil
	}
	about, err, _ := b.describing.Do("", func() (any, error) {
		about, err := b.cluster.bucket(context.WithoutCancel(ctx), b.name)
		if err == nil {
			b.about.Store(&about)
		}
		return about, err
	})
	return about.(bucketInfo), err
}

// confirm retires the bucket unless uuid, which the cluster has just given for its name, is its own.
func (b *bucket) confirm(uuid string) error {
	if uuid != b.uuid {
		// One of the connections that must close may be waiting for this call.
		if b.cluster.connected.open.CompareAndDelete(b.name, b) {
			go b.Close() //nolint:errcheck // Nothing more is wanted of it.
		}
		b.end(errRetired)
	}
	return context.Cause(b.lasts)
}

// identify asks the cluster whether the bucket is still there.
func (b *bucket) identify() error {
	body, err := b.cluster.manage(b.lasts, "/pools/default/b/"+url.PathEscape(b.name), nil)
	var now bucketInfo
	if err == nil {
		err = json.Unmarshal(body, &now)
	}
	if err != nil {
		return err
	}
	return b.confirm(now.UUID)
}

// gate gives an agent its password for each new KV connection, but only while its bucket is there.
// A connection that gets none cannot select the bucket, and is dialled again later.
type gate struct {
	gocbcore.PasswordAuthProvider
	// bucket is nil until the agent's first connection has shown which one it reaches.
	bucket atomic.Pointer[bucket]
}

func (g *gate) Credentials(request gocbcore.AuthCredsRequest) ([]gocbcore.UserPassPair, error) {
	if b := g.bucket.Load(); b != nil && request.Service == gocbcore.MemdService {
		if err := b.identify(); err != nil {
			return nil, err
		}
	}
	return g.PasswordAuthProvider.Credentials(request)
}

// follower is for values that outlive a bucket: it leads to whichever one has the name.
type follower struct{ bucket atomic.Pointer[bucket] }

func (f *follower) follow(ctx context.Context, c *cluster, name string) error {
	b, err := c.connect(ctx, name)
	if err == nil {
		f.bucket.Store(b)
	}
	return err
}

// refresh dials only if the bucket has been retired.
func (f *follower) refresh(ctx context.Context) error {
	b := f.bucket.Load()
	if b.lasts.Err() == nil {
		return nil
	}
	if err := f.follow(ctx, b.cluster, b.name); err != nil {
		return fmt.Errorf("%w: %w", errRetired, err)
	}
	return nil
}

func (f *follower) agent() *gocbcore.Agent { return f.bucket.Load().agent }
