package doclines

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"millrace/internal/store"
	"millrace/schema"
)

// history remembers every body that was written to each key.
type history struct {
	sync.Mutex
	bodies map[string][]string
}

func (h *history) Write(_ context.Context, w store.Write) (uint64, error) {
	if len(w.Key) == 0 {
		return 0, store.ErrBadKey
	}
	runtime.Gosched()
	h.Lock()
	defer h.Unlock()
	h.bodies[string(w.Key)] = append(h.bodies[string(w.Key)], string(w.Body))
	return 1, nil
}

func load(t *testing.T, input string) (map[string][]string, error) {
	t.Helper()
	h := &history{bodies: map[string][]string{}}
	_, err := Load(t.Context(), h, strings.NewReader(input))
	return h.bodies, err
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return zipped.String()
}

func TestLinesRoundTrip(t *testing.T) {
	for _, doc := range []schema.Change{
		{Key: []byte(`a "b"/../é<`), Body: []byte(`{"n": 18446744073709551615, "f":1.10}`), JSON: true, Flags: JSONFlags},
		{Key: []byte("null"), Body: []byte(`null`), JSON: true, Flags: JSONFlags, Expiry: 4102444800},
		{Key: []byte{0xff, 0}, Body: []byte{0, 1, '\n', 0xfe}, Flags: BinaryFlags},
		{Key: []byte("empty"), Body: []byte{}, Flags: 0},
		{Key: []byte("text"), Body: []byte("12"), JSON: true, Flags: 0x04000000},
		{Key: []byte("latin"), Body: []byte("\"\xe9\""), JSON: true, Flags: JSONFlags},
	} {
		text := Append(nil, &doc)
		assert.Equal(t, 1, bytes.Count(text, []byte("\n")))
		write, err := Parse(text)
		require.NoError(t, err, "%s", text)
		assert.Equal(t, store.Write{Key: doc.Key, Body: doc.Body, Flags: doc.Flags, Expiry: doc.Expiry}, write)
	}
	pretty := &schema.Change{Key: []byte("k"), Body: []byte("{\n  \"n\": 9007199254740993\r\n}"), JSON: true}
	assert.Equal(t, `{"id":"k","doc":{"n":9007199254740993}}`+"\n", string(Append(nil, pretty)))
}

func TestLoadReadsFilesAsTheyAreSaved(t *testing.T) {
	const clean = `{"id": "é", "doc": {"a": 1}}` + "\n" + `{"id": 7, "doc": 2}` + "\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, input := range map[string]string{
		"clean": clean, "gzip": gzipped(t, clean), "mark": "\ufeff" + clean, "utf-16": utf16,
		"crlf and blanks": strings.ReplaceAll(clean, "\n", "\r\n \r\n"), "no last newline": strings.TrimSpace(clean),
	} {
		bodies, err := load(t, input)
		require.NoError(t, err, name)
		assert.Equal(t, map[string][]string{"é": {`{"a": 1}`}, "7": {"2"}}, bodies, name)
	}
}

func TestLoadKeepsEachKeysOrder(t *testing.T) {
	var input strings.Builder
	want := map[string][]string{}
	for i := range 20000 {
		key := fmt.Sprint(i % 700)
		want[key] = append(want[key], fmt.Sprint(i))
		fmt.Fprintf(&input, `{"id": %q, "doc": %d}`+"\n", key, i)
	}
	bodies, err := load(t, input.String())
	require.NoError(t, err)
	assert.Equal(t, want, bodies)
}

func TestLoadNamesTheBadLineAndKeepsThoseBefore(t *testing.T) {
	const good = `{"id": "good", "doc": 1}` + "\n\n"
	for bad, want := range map[string]string{
		`{"id": "k", "doc": {`:                      "line 3: not valid JSON",
		`[{"id": "k", "doc": 1}]`:                   "line 3: this is a JSON array",
		`{"id": "k", "name": "x"}`:                  `line 3: needs one of "doc"`,
		`{"doc": 1}`:                                `line 3: needs one of "id"`,
		`{"id": null, "doc": 1}`:                    `line 3: "id" is null`,
		`{"id": "k", "doc": 1, "expiry": 60}`:       "line 3: expiry 60 must be a time in Unix seconds",
		`{"id": "k", "doc": 1, "expiry": "monday"}`: "line 3: expiry is a JSON string",
		`{"id": "k", "doc_base64": "!"}`:            "line 3: illegal base64",
		"{\"id\": \"caf\xe9\", \"doc\": 1}":         "line 3: the text is not UTF-8",
	} {
		bodies, err := load(t, good+bad+"\n"+good)
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, ErrBadInput)
		assert.Equal(t, map[string][]string{"good": {"1"}}, bodies)
	}

	_, err := load(t, good+`{"id": "", "doc": 1}`+"\n"+strings.Repeat(good, 1000))
	assert.ErrorIs(t, err, store.ErrBadKey)
	assert.ErrorContains(t, err, "line 3")

	zipped := gzipped(t, strings.Repeat(good, 1000))
	_, err = load(t, zipped[:len(zipped)-12])
	assert.ErrorContains(t, err, "unexpected EOF")
}
