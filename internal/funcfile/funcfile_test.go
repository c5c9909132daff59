package funcfile

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const keyspaces = `"depcfg": {"source_bucket": "in", "metadata_bucket": "meta"}`

func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("sub", 0o700))
	for name, text := range files {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestEveryFormIsRead(t *testing.T) {
	const code = "function OnUpdate(doc, meta) { src[meta.id] = doc; }"
	inFolder(t, map[string]string{
		"export.json":    "\ufeff[\r\n" + `{"appname": "a", "appcode": "` + code + `", ` + keyspaces + "}\r\n]",
		"sub/split.json": `{"appname": "b", "appcode_file": "b.js", ` + keyspaces + "}",
		"sub/b.js":       "\ufeff" + code,
		"_my job.v2.js":  code,
	})
	files, err := ReadAll([]string{"export.json", "sub/split.json", "_my job.v2.js"})
	require.NoError(t, err)
	for i, name := range []string{"a", "b", "my_job_v2"} {
		require.Len(t, files[i].Definitions, 1)
		assert.Equal(t, name, files[i].Definitions[0].Name)
		assert.Equal(t, code, files[i].Definitions[0].Code)
	}
	assert.Equal(t, []string{"sub/split.json", "sub/b.js"}, files[1].Paths)
	assert.True(t, files[2].Definitions[0].Config.WritesSource())
}

func TestMistakesNameTheFileAndThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"appname\": \"f\",\n}":  "f.json: line 3, column 1: not valid JSON",
		"":                             "f.json: line 1, column 1: not valid JSON",
		"\n{\"appname\": \"caf\xe9\"}": "f.json: line 2: the text is not UTF-8",
		`{"depcfg": {"buckets": {}}}`:  "f.json: depcfg.buckets is a JSON object, but must be an array",
		`{"name": "package"}`:          `f.json: appname "" must be`,
		`{"appname": "f", "appcode_file": "gone.js"}`:              "f.json: function f: open gone.js",
		`{"appname": "f", "appcode": "x", "appcode_file": "f.js"}`: "give one of appcode and appcode_file",
		`{"appname": "f", "appcode": "x", ` + keyspaces + "}":      "function f is defined in f.json and again in f.js",
	} {
		inFolder(t, map[string]string{"f.json": text, "f.js": "function OnUpdate() {}"})
		_, err := ReadAll([]string{"f.json", "f.js"})
		assert.ErrorContains(t, err, want)
	}
}
