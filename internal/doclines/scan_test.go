package doclines

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestTheQuickScanAgreesWithTheDecoder(t *testing.T) {
	fields := []string{`"id":"k"`, `"id" : "\u00e9"`, `"id":7`, `"id":null`, `"ID":"k"`, `"\u0064oc":[1, {}]`, `"doc":null`,
		`"doc": {"é": "\n"} `, "\"doc\":\"\xff\"", `"doc":{`, `"doc_base64":"AA=="`, `"flags":3`, `"flags":null`, `"flags":-1`,
		`"expiry":2000000000`, `"expiry":"1"`, `"other":1`}
	scanned := 0
	for _, a := range fields {
		for _, b := range fields {
			for _, c := range fields {
				text := []byte("{" + a + "," + b + "," + c + "}")
				var quick, decoded line
				if quick.scan(text) {
					scanned++
					require.NoError(t, decoded.unmarshal(text), "%s", text)
					require.Equal(t, decoded, quick, "%s", text)
				}
			}
		}
	}
	assert.Greater(t, scanned, 100)
}

func TestADocumentTooDeepForTheQuickScanStillRoundTrips(t *testing.T) {
	open, shut := strings.Repeat("[", 2000), strings.Repeat("]", 2000)
	write, err := Parse(Append(nil, &schema.Change{Key: []byte("k"), JSON: true, Body: []byte(open + "\n" + shut)}))
	require.NoError(t, err)
	assert.Equal(t, open+shut, string(write.Body))
}

func TestLinesOfAnyLengthAreSplitWhereverReadsEnd(t *testing.T) {
	var input string
	var want, got []int
	for _, size := range []int{300_000, 2, 4096, 5000, 3} {
		input, want = input+`{"id":1,"doc":"`+strings.Repeat("x", size-2)+"\"}\r\n\n", append(want, size)
	}
	require.NoError(t, read(iotest.HalfReader(strings.NewReader(strings.TrimSpace(input))), func(w numberedWrite) error {
		got = append(got, len(w.Body))
		return nil
	}))
	assert.Equal(t, want, got)
}
