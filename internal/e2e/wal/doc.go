// Package wal tests the whole pipeline with PostgreSQL as its source.
package wal
