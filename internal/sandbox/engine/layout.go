package engine

import "encoding/binary"

// formatVersion changes with any change to the tables below or to their values.
const formatVersion = 1

// Every Pebble key starts with its table. Integers are big-endian, so keys sort by them.
const (
	tableEngine  = 'a' // → engineRecord
	tableBucket  = 'b' // name → bucketRecord
	tableVBucket = 'c' // bucket, vBucket → vbucketRecord
	tableItems   = 'd' // bucket, collection, then one of the indexes below
	tableExpiry  = 'e' // bucket, expiry, collection, vBucket, id → nothing
)

// Each collection has its own range of keys, so that neither a filtered
// backfill nor a compaction of its writes reads other collections.
const (
	indexByID  = 'i' // vBucket, id → the item's header
	indexBySeq = 's' // vBucket, seqno → the whole item
)

const (
	tablePrefixSize      = 5 // the table and the bucket
	collectionPrefixSize = tablePrefixSize + 4
)

var be = binary.BigEndian

func (b *Bucket) tableKey(dst []byte, table byte) []byte {
	return be.AppendUint32(append(dst[:0], table), b.id)
}

func (b *Bucket) vbucketKey(dst []byte, vb uint16) []byte {
	return be.AppendUint16(b.tableKey(dst, tableVBucket), vb)
}

func (b *Bucket) collectionKey(dst []byte, collection uint32) []byte {
	return be.AppendUint32(b.tableKey(dst, tableItems), collection)
}

func (b *Bucket) indexKey(dst []byte, collection uint32, index byte, vb uint16) []byte {
	return be.AppendUint16(append(b.collectionKey(dst, collection), index), vb)
}

func (b *Bucket) idKey(dst []byte, key Key) []byte {
	return append(b.indexKey(dst, key.Collection, indexByID, key.VB), key.ID...)
}

func (b *Bucket) seqKey(dst []byte, collection uint32, vb uint16, seq uint64) []byte {
	return be.AppendUint64(b.indexKey(dst, collection, indexBySeq, vb), seq)
}

func parseIndexKey(raw []byte) (collection uint32, index byte, vb uint16) {
	return be.Uint32(raw[tablePrefixSize:]), raw[collectionPrefixSize], be.Uint16(raw[collectionPrefixSize+1:])
}

// endOfIndex is where a file that begins with a key must end: a file that spanned two
// indexes would be compacted with everything that lies between them.
func endOfIndex(key []byte) []byte {
	if key[0] != tableItems || len(key) <= collectionPrefixSize {
		return []byte{key[0] + 1}
	}
	return append(key[:collectionPrefixSize:collectionPrefixSize], key[collectionPrefixSize]+1)
}

func parseSeq(seqKey []byte) uint64 { return be.Uint64(seqKey[len(seqKey)-8:]) }

func (b *Bucket) expiryKey(dst []byte, expiry uint32, key Key) []byte {
	dst = be.AppendUint32(be.AppendUint32(b.tableKey(dst, tableExpiry), expiry), key.Collection)
	return append(be.AppendUint16(dst, key.VB), key.ID...)
}

func parseExpiryKey(raw []byte) (expiry uint32, key Key) {
	raw = raw[tablePrefixSize:]
	return be.Uint32(raw), Key{Collection: be.Uint32(raw[4:]), VB: be.Uint16(raw[8:]), ID: raw[10:]}
}
