// Package postgres is PostgreSQL as a store. A keyspace is connection.schema.table.
package postgres

// Connection is one database, under the name that stands where a Couchbase keyspace has its bucket.
type Connection struct {
	Name string
	// URL may hold a password.
	URL string
	// Slot and Publication are supplied ready-made. If they are empty, millrace makes and removes its own.
	Slot, Publication string
	// MaxRetainedWAL is how many bytes of WAL a lagging function may make the database keep. Zero is the default.
	MaxRetainedWAL uint64
}
