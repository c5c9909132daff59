package funcfile

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"millrace/schema"
)

//go:embed starter
var starter embed.FS

// WriteStarter writes a function's code, settings and cases, and returns their paths.
// If any of them exists, it writes none.
func WriteStarter(path string) (written []string, err error) {
	path = strings.TrimSuffix(filepath.Clean(path), ".js")
	name := filepath.Base(path)
	if _, _, err := schema.ParsePrintedName(name); err != nil {
		return nil, fmt.Errorf("the name %q must be 1 to 100 letters, digits, _ and -, and start with a letter or digit", name)
	}
	endings := []string{".js", ".yaml", ".test.yaml"}
	for _, ending := range slices.Concat(endings, []string{".yml", ".json"}) {
		if _, err := os.Lstat(path + ending); !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(fmt.Errorf("%s is in the way, so nothing was written: choose another name", path+ending), err)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	for _, ending := range endings {
		text, _ := starter.ReadFile("starter/NAME" + ending) // It is embedded.
		if err := os.WriteFile(path+ending, bytes.ReplaceAll(text, []byte("NAME"), []byte(name)), 0o666); err != nil {
			return written, err
		}
		written = append(written, path+ending)
	}
	return written, nil
}
