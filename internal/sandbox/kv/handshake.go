package kv

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/wire"
	"millrace/schema"
)

const featureVirtualXattrs = memd.HelloFeature(0x15)

var servedFeatures = []memd.HelloFeature{
	memd.FeatureTCPNoDelay, memd.FeatureSeqNo, memd.FeatureXattr, memd.FeatureXerror, memd.FeatureSelectBucket,
	memd.FeatureSnappy, memd.FeatureJSON, memd.FeatureAltRequests, memd.FeatureSyncReplication,
	memd.FeatureCollections, memd.FeaturePreserveExpiry, featureVirtualXattrs, memd.FeatureCreateAsDeleted,
	memd.FeatureReplaceBodyWithXattr, memd.FeatureDurations, memd.FeatureClusterMapKnownVersion,
}

type featureSet uint64

func (s featureSet) has(feature memd.HelloFeature) bool { return s&(1<<feature) != 0 }

func (c *conn) hello() error {
	// A producer's goroutine reads the features, so they are fixed from then on.
	if len(c.request.Value)%2 != 0 || c.dcp != nil {
		return wire.Invalid
	}
	c.features = 0
	var granted []byte
	for code := range slices.Chunk(c.request.Value, 2) {
		if feature := memd.HelloFeature(be.Uint16(code)); slices.Contains(servedFeatures, feature) && !c.features.has(feature) {
			c.features |= 1 << feature
			granted = append(granted, code...)
		}
	}
	c.reply(wire.Packet{Value: granted})
	return nil
}

func (c *conn) acceptedDatatypes() uint8 {
	if c.features.has(memd.FeatureSnappy) {
		return c.datatype(true) | wire.Snappy
	}
	return c.datatype(true)
}

func (c *conn) errorMap() error {
	if len(c.request.Value) != 2 {
		return wire.Invalid
	}
	return c.replyJSON(wire.ErrorMap(be.Uint16(c.request.Value)))
}

func (c *conn) selectBucket() error {
	if c.dcp != nil {
		return wire.Invalid
	}
	if c.server.Engine == nil || c.guest {
		return wire.NoAccess
	}
	if err := c.commit(); err != nil {
		return err
	}
	bucket, err := c.server.Engine.Bucket(string(c.request.Key))
	if err != nil {
		return wire.NoAccess
	}
	c.leaveBucket()
	c.bucket, c.leaveBucket = bucket, context.AfterFunc(bucket.Lasts(), func() { c.hangUp(nil) })
	return c.acknowledge()
}

// config sends nothing to a client that names the present version, as those that poll do.
func (c *conn) config() error {
	if known := c.request.Extras; len(known) > 0 && !c.server.Node.Superseded(c.bucket, be.Uint64(known), be.Uint64(known[8:])) {
		return c.acknowledge()
	}
	return c.replyJSON(c.clusterConfig())
}

func (c *conn) clusterConfig() ([]byte, error) {
	// Clients replace $HOST with the address that they dialled.
	return json.Marshal(c.server.Node.Config("$HOST", c.bucket))
}

func (c *conn) manifest() error { return c.replyJSON(c.bucket.Manifest().ClientJSON()) }

func (c *conn) collectionID() error {
	scopeName, name, ok := strings.Cut(cmp.Or(string(c.request.Value), string(c.request.Key)), ".")
	if !ok {
		return wire.Invalid
	}
	manifest := c.bucket.Manifest()
	scope := manifest.Scope(cmp.Or(scopeName, schema.DefaultName))
	if scope == nil {
		return wire.UnknownScope
	}
	collection := scope.Collection(cmp.Or(name, schema.DefaultName))
	if collection == nil {
		return wire.UnknownCollection
	}
	c.reply(wire.Packet{Extras: be.AppendUint32(be.AppendUint64(nil, manifest.UID), collection.ID)})
	return nil
}
