package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"millrace/schema"
)

// formatFile holds the folder's schema.DataFormat. A folder without it is new, or of format 1.
const formatFile = "millrace-format"

// settleFormat refuses a later release's folder, and marks any other as this release's.
func settleFormat(path string) error {
	file := filepath.Join(path, formatFile)
	text, err := os.ReadFile(file)
	if err == nil {
		version, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return fmt.Errorf("%s must hold the folder's format version, a number, and holds %.40q", file, text)
		} else if version >= schema.DataFormat {
			return schema.CheckDataFormat(path, version)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = renameio.WriteFile(file, fmt.Appendln(nil, schema.DataFormat), 0o600, renameio.WithTempDir(path))
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return nil // A full folder must open, so that room can be made in it.
	}
	return err
}
