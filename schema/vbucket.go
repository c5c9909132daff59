package schema

import "hash/crc32"

// MostVBuckets is how many a Couchbase bucket has at most, and by default.
const MostVBuckets = 1024

// VBucketOf is Couchbase's hash of a key. Logs and timers' ids depend on it, so it must not change.
func VBucketOf(key []byte, vBuckets int) uint16 {
	return uint16(int(crc32.ChecksumIEEE(key)>>16&0x7fff) % vBuckets)
}
