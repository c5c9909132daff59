package kv

import (
	"encoding/binary"
	"math"

	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/golang/snappy"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/wire"
)

const (
	maxKeySize = 250
	// maxDocumentSize covers the body and the user xattrs.
	maxDocumentSize     = 20 << 20
	maxSystemXattrsSize = 1 << 20
)

// documentKey reads the request's key and any collection id before it.
func (c *conn) documentKey() (engine.Key, error) {
	key := engine.Key{VB: c.request.VB, ID: c.request.Key}
	limit := maxKeySize
	if c.features.has(memd.FeatureCollections) {
		id, size := binary.Uvarint(key.ID)
		if size <= 0 || id > math.MaxUint32 {
			return key, wire.Invalid
		}
		key.Collection, key.ID = uint32(id), key.ID[size:]
		limit -= size - 1
	}
	if len(key.ID) == 0 || len(key.ID) > limit {
		return key, wire.Invalid
	}
	if c.bucket.Manifest().Collection(key.Collection) == nil {
		return key, wire.UnknownCollection
	}
	return key, nil
}

// requestValue returns the request's value, inflated if it came as snappy.
func (c *conn) requestValue() ([]byte, error) {
	value := c.request.Value
	if c.request.Datatype&wire.Snappy == 0 {
		return value, nil
	}
	if size, err := snappy.DecodedLen(value); err == nil && size > maxDocumentSize {
		return nil, wire.TooBig
	}
	value, err := snappy.Decode(nil, value)
	if err != nil {
		return nil, wire.Invalid
	}
	return value, nil
}

func (c *conn) compresses() bool { return c.server.Compress && c.features.has(memd.FeatureSnappy) }

// compress turns a value into snappy if that makes it shorter.
func compress(value []byte, datatype uint8) ([]byte, uint8) {
	if packed := snappy.Encode(nil, value); len(packed) < len(value) {
		return packed, datatype | wire.Snappy
	}
	return value, datatype
}

func checkSize(item *engine.Item) error {
	document, system := len(item.Body), 0
	for name, value := range item.Xattrs.All() {
		if engine.IsSystemXattr(name) {
			system += len(name) + len(value)
		} else {
			document += len(name) + len(value)
		}
	}
	if document > maxDocumentSize || system > maxSystemXattrsSize {
		return wire.TooBig
	}
	return nil
}
