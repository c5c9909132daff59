package cli_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
)

func TestDocumentsSurviveEveryCommand(t *testing.T) {
	sh := withKeyspaces(t, "a", "my.bucket.s.c", "a")
	var keyspaces []wire.Keyspace
	sh.JSON(&keyspaces, "keyspace", "list")
	require.Len(t, keyspaces, 5)
	assert.Equal(t, "my.bucket", keyspaces[2].Bucket)
	assert.Contains(t, sh.Run("keyspace", "list"), "\nmy.bucket.s.c\n")

	const body = `{"n": 18446744073709551615, "price": 1.10}`
	keys := []string{"a/b", "..", "../x?y=1&z#", "100%", "%2F", " two words ", "a+b;c", "ключ", "-dash", "\xff\xfe"}
	for _, key := range keys {
		sh.Pipe(body+"\n", "doc", "put", "a", "--", key)
		assert.Equal(t, body+"\n", sh.Run("doc", "get", "a", "--", key), key)
	}
	const binary = "\x00\x01\n\xfe"
	assert.Contains(t, sh.Try(binary, "doc", "put", "a", "binary").Stderr, "stored as a binary document")
	assert.Equal(t, binary, sh.Run("doc", "get", "a", "binary"))
	sh.Pipe("1", "doc", "put", "a", "dated", "--expiry", "2100-01-01T00:00:00Z")

	dump := sh.Run("doc", "dump", "a")
	assert.Equal(t, len(keys)+2, strings.Count(dump, "\n"))
	assert.Contains(t, dump, `{"id":"dated","doc":1,"expiry":4102444800}`)
	sh.Pipe(dump, "doc", "load", "my.bucket.s.c", "-")
	assert.ElementsMatch(t, strings.Split(dump, "\n"), strings.Split(sh.Run("doc", "dump", "my.bucket.s.c"), "\n"))

	sh.Pipe("1", "doc", "put", "rr100", "brief", "--expiry", "1h")
	var brief struct{ Expiry int64 }
	require.NoError(t, json.Unmarshal([]byte(sh.Run("doc", "dump", "rr100")), &brief))
	assert.WithinDuration(t, time.Now().Add(time.Hour), time.Unix(brief.Expiry, 0), time.Minute)

	sh.Run("doc", "delete", "a", "..")
	assert.Contains(t, sh.Fail("doc", "get", "a", ".."), `key ".." in a: document not found`)
	assert.Contains(t, sh.Fail("doc", "put", "a", "k", "--expiry", "60"), "such as 90s")
	assert.Contains(t, sh.Fail("doc", "dump", "a.s.c"), "millrace keyspace create")
	assert.Contains(t, sh.Fail("doc", "dump", "a.*.*"), "name one collection")

	// The answer comes while most of the file is still to be sent.
	const good = `{"id": "k", "doc": 1}` + "\n"
	file := writeFile(t, "docs.jsonl", good+"oops\n"+strings.Repeat(good, 1<<20))
	assert.Contains(t, sh.Fail("doc", "load", "a", file), file+": line 2: not valid JSON")
	assert.Contains(t, sh.Fail("doc", "load", "missing", file), "no such keyspace: missing._default._default")
}
