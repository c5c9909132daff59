package mapping

import (
	"strings"

	"millrace/schema"
)

// MarkerPrefix is that of the transactional logical message with which a function
// marks its writes to one table of its source. The message comes before them.
const MarkerPrefix = "millrace"

// Marker returns the content of such a message. It is stored in the WAL, so it must not change.
func Marker(instance, schemaName, table string) []byte {
	return []byte(instance + "\x00" + schemaName + "\x00" + table)
}

// ParseMarker reads what Marker wrote.
func ParseMarker(content []byte) (instance, schemaName, table string) {
	instance, rest, _ := strings.Cut(string(content), "\x00")
	schemaName, table, _ = strings.Cut(rest, "\x00")
	return instance, schemaName, table
}

// MarkerXattrs says of the change with this CAS that a function made it, as a Couchbase document would.
func MarkerXattrs(instance string, cas uint64) schema.Xattrs {
	return schema.Mark{Instance: instance}.Xattrs(cas)
}
