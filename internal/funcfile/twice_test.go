package funcfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAmbiguousFieldIsRefusedInEveryForm(t *testing.T) {
	const export = `{"appname": "f", "appcode": "function OnUpdate() {}", "depcfg": {"metadata_bucket": "m", "source_bucket": "a", `
	for _, c := range []struct{ given, file, text, want string }{
		{"f.json", "f.json", export + `"source_bucket": "b"}}`, `"source_bucket" is given twice`},
		{"f.json", "f.json", export + `"Source_Bucket": "b"}}`, `"Source_Bucket" is given twice`},
		{"f.js", "f.json", `{"source": "a", "source": "b"}`, `"source" is given twice`},
		{"f.js", "f.yaml", "source: a\nsettings: {worker_count: 1, worker_count: 2}", `"worker_count" is given twice`},
		{"f.js", "f.json", `{"Source": "a"}`, `unknown key "Source"`},
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "f.js"), []byte("function OnUpdate() {}"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o600))
		_, err := Read(filepath.Join(dir, c.given))
		assert.ErrorContains(t, err, c.want, c.text)
	}
}
