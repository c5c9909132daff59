// Package pguser tests the command line as a user of PostgreSQL meets it.
package pguser
