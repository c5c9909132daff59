package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/api/wire"
	"millrace/internal/cli/clitest"
	"millrace/internal/store/postgres/pgtest"
)

func TestDocumentCommandsOnTables(t *testing.T) {
	db := pgtest.NewAlone(t)
	db.Exec(`CREATE TABLE lines (o int8, n int, price numeric, j json, PRIMARY KEY (o, n)); CREATE TABLE copy (LIKE lines INCLUDING ALL);
		CREATE TABLE "a b" (id int PRIMARY KEY); INSERT INTO lines VALUES (9007199254740993, 1, 1.10, E'[1,\n2]')`)
	sh := clitest.New(t)
	defer sh.Dev("--postgres", db.URL).Stop()

	sh.Run("keyspace", "create", "postgres.Shop.notes")
	sh.Pipe(`{"doc":[1]}`, "doc", "put", "postgres.Shop.notes", "k")
	assert.Equal(t, `{"id":"k","doc":[1]}`+"\n", sh.Run("doc", "get", "postgres.Shop.notes", "k"))
	assert.Contains(t, sh.Run("keyspace", "list"), "postgres.Shop.notes\npostgres.public.copy\npostgres.public.lines\n")
	var keyspaces []wire.Keyspace
	sh.JSON(&keyspaces, "keyspace", "list")
	for _, keyspace := range keyspaces {
		assert.Equal(t, keyspace.Bucket == "postgres", keyspace.Table, keyspace.Name)
	}

	dump := sh.Run("doc", "dump", "postgres.public.lines")
	assert.Equal(t, `{"id":"[\"9007199254740993\",1]","doc":{"o":"9007199254740993","n":1,"price":1.10,"j":[1,2]}}`+"\n", dump)
	sh.Pipe(dump, "doc", "load", "postgres.public.copy")
	assert.Equal(t, dump, sh.Run("doc", "dump", "postgres.public.copy"))
	sh.Run("doc", "delete", "postgres.public.copy", "[9007199254740993, 1]")
	assert.Empty(t, sh.Run("doc", "dump", "postgres.public.copy"))

	assert.Contains(t, sh.Try(`{"colour":1}`, "doc", "put", "postgres.Shop.notes", "k").Stderr, `has no column "colour"`)
	assert.Contains(t, sh.Fail("doc", "dump", "postgres.public.a b"), "letters, digits")
	assert.Contains(t, sh.Fail("doc", "dump", "postgres.public.absent"), "no such keyspace")
}
