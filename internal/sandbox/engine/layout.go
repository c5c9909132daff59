package engine

import "encoding/binary"

// formatVersion changes with any change to the tables below or to their values.
const formatVersion = 1

// Every Pebble key starts with its table. Integers are big-endian, so keys sort by them.
const (
	tableEngine  = 'a' // → engineRecord
	tableBucket  = 'b' // name → bucketRecord
	tableVBucket = 'c' // bucket, vBucket → vbucketRecord
	tableExpiry  = 'e' // bucket, expiry, collection, vBucket, id → nothing
	tableByID    = 'i' // bucket, collection, vBucket, id → the item's header
	// The collection comes before the seqno so that a filtered backfill reads
	// only its own collections.
	tableBySeq = 's' // bucket, collection, vBucket, seqno → the whole item
)

// tablePrefixSize covers the table and the bucket.
const tablePrefixSize = 5

var be = binary.BigEndian

func (b *Bucket) tableKey(dst []byte, table byte) []byte {
	return be.AppendUint32(append(dst[:0], table), b.id)
}

func (b *Bucket) vbucketKey(dst []byte, vb uint16) []byte {
	return be.AppendUint16(b.tableKey(dst, tableVBucket), vb)
}

func (b *Bucket) collectionKey(dst []byte, table byte, collection uint32) []byte {
	return be.AppendUint32(b.tableKey(dst, table), collection)
}

func (b *Bucket) idKey(dst []byte, key Key) []byte {
	return key.appendTo(b.tableKey(dst, tableByID))
}

func (b *Bucket) seqKey(dst []byte, collection uint32, vb uint16, seq uint64) []byte {
	return be.AppendUint64(be.AppendUint16(b.collectionKey(dst, tableBySeq, collection), vb), seq)
}

func parseSeqKey(raw []byte) (key Key, seq uint64) {
	key = parseKey(raw[tablePrefixSize:])
	return Key{Collection: key.Collection, VB: key.VB}, be.Uint64(key.ID)
}

func (b *Bucket) expiryKey(dst []byte, expiry uint32, key Key) []byte {
	return key.appendTo(be.AppendUint32(b.tableKey(dst, tableExpiry), expiry))
}

func parseExpiryKey(raw []byte) (expiry uint32, key Key) {
	return be.Uint32(raw[tablePrefixSize:]), parseKey(raw[tablePrefixSize+4:])
}

func (k Key) appendTo(dst []byte) []byte {
	return append(be.AppendUint16(be.AppendUint32(dst, k.Collection), k.VB), k.ID...)
}

func parseKey(raw []byte) Key {
	return Key{Collection: be.Uint32(raw), VB: be.Uint16(raw[4:]), ID: raw[6:]}
}
