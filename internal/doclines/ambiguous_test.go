package doclines

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALineThatCouldBeMisreadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"id": "a", "ID": "b", "doc": 1}`:             "given twice",
		`{"id": "a", "doc": null, "doc": 2}`:           "given twice",
		`{"id": "a\ud800", "doc": 1}`:                  "half of a surrogate pair",
		`{"id":1,"doc":1}` + "\r" + `{"id":2,"doc":1}`: "CR alone",
	} {
		_, err := Parse([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
	write, err := Parse([]byte(`{"id": "\uFFFD` + "\ufffd" + `", "doc": {"a": 1, "a": 2}}`))
	assert.NoError(t, err)
	assert.Equal(t, "\ufffd\ufffd", string(write.Key))
}
