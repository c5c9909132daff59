package funcfile

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/lifecycle"
	"millrace/internal/outline"
)

// UsualConnection is the name that dev --postgres gives. With no server to ask, it is taken for PostgreSQL's.
const UsualConnection = "postgres"

// Beside resolves a path that a file names.
func Beside(file, named string) string {
	if filepath.IsAbs(named) {
		return named
	}
	return filepath.Join(filepath.Dir(file), named)
}

// Check is Read with every check that needs no server and no secret. Its errors start with file:line:column.
// postgres names the buckets that are PostgreSQL connections.
func Check(path string, postgres []string) ([]Definition, error) {
	file, err := Read(path)
	if err != nil {
		return nil, locate(path, err)
	} else if len(file.Definitions) == 0 {
		return nil, fmt.Errorf("%s defines no function", path)
	}
	var failures error
	for _, d := range file.Definitions {
		if _, err := lifecycle.Check(d.Function, append([]string{d.table.Bucket}, postgres...)); err != nil {
			failures = errors.Join(failures, d.locate(err))
		}
	}
	return file.Definitions, failures
}

func (d *Definition) locate(err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok && d.CodePath != "" {
		if mistake, ok := refusal.Compilation(); ok && mistake.Line > 0 {
			return outline.Placed(d.CodePath, errors.New(strings.TrimPrefix(d.Explain(err).Error(), d.CodePath+": ")))
		}
	}
	return locate(d.Path, d.Explain(err))
}

var (
	// The rules of a definition begin their messages with the field.
	fieldFirst = regexp.MustCompile(`^(?:function (?:\S+/)?([^\s/]+): )?((?:app(?:name|code)|function_scope|depcfg|settings)[\w.\[\]]*)`)
	pathStep   = regexp.MustCompile(`\w+`)
)

// locate finds the place in an export that one of Read's errors speaks of.
func locate(path string, err error) error {
	text, ours := strings.CutPrefix(err.Error(), path+": ")
	if !ours {
		return err
	}
	found := fieldFirst.FindStringSubmatch(text)
	node, unread := outline.Read(path)
	if found == nil || unread != nil {
		return outline.Placed(path, errors.New(text))
	}
	if node.IsList() {
		for _, item := range node.Items() {
			if name := item.Get("appname").Text(); name == cmp.Or(found[1], name) {
				node = item
				break
			}
		}
	}
	for _, step := range pathStep.FindAllString(found[2], -1) {
		node = node.Get(step)
	}
	return fmt.Errorf("%s: %s", node.Place(), text)
}
