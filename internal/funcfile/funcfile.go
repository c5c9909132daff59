// Package funcfile reads functions from files: Couchbase's exports, definitions
// that name their code's file, JavaScript with a short definition beside it, and bare JavaScript.
package funcfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/usertext"
	"millrace/schema"
)

// File is what one file defines.
type File struct {
	Definitions []Definition
	// Paths is the file and those that it depends on, also when Read fails.
	Paths []string
}

// Defines reports whether the file has the function with a printed name.
func (f File) Defines(name string) bool {
	return slices.ContainsFunc(f.Definitions, func(d Definition) bool { return d.PrintedName() == name })
}

// Definition is a function and where it came from.
type Definition struct {
	schema.Function
	// CodePath is the file that has the code, or empty if that is in the definition.
	CodePath string `json:"appcode_file"`
	Path     string `json:"-"`
	// table is the one that bare code names.
	table schema.Keyspace
	// secrets are read by Complete.
	secrets []secret
}

// Read returns the functions of a .js, YAML or JSON file. Errors name the file.
func Read(path string) (File, error) {
	file := File{Paths: append([]string{path}, besideCode(path)...)}
	if short, err := shortFormOf(path); err != nil {
		return file, err
	} else if short != "" {
		return file.readShort(short)
	}
	text, err := usertext.ReadFile(path)
	if err != nil {
		return file, err
	}
	if strings.EqualFold(filepath.Ext(path), ".js") {
		table, err := tableOf(string(text))
		if err != nil {
			return file, fmt.Errorf("%s: %w", path, err)
		}
		file.Definitions = []Definition{{Function: bare(path, string(text), table), CodePath: path, Path: path, table: table}}
		return file, nil
	}
	definitions, err := usertext.DecodeOneOrMany[Definition](text)
	if err == nil {
		err = usertext.CheckKeys(text)
	}
	if err != nil {
		// encoding/json counts the embedded struct as a step of a field's path.
		return file, fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "Function."))
	}
	for _, definition := range definitions {
		definition.Path = path
		if definition.CodePath != "" {
			definition.CodePath = Beside(path, definition.CodePath)
			file.Paths = append(file.Paths, definition.CodePath)
			err = definition.readCode()
		}
		if err == nil {
			_, err = definition.Normalized()
		}
		if err != nil {
			return file, definition.Explain(err)
		}
		file.Definitions = append(file.Definitions, definition)
	}
	return file, nil
}

// ReadAll reads several files, in which no function may appear twice.
func ReadAll(paths []string) ([]File, error) {
	var files []File
	definedIn := map[string]string{}
	for _, path := range paths {
		file, err := Read(path)
		if err != nil {
			return nil, err
		}
		for _, definition := range file.Definitions {
			name := definition.PrintedName()
			if first, twice := definedIn[name]; twice {
				return nil, fmt.Errorf("function %s is defined in %s and again in %s: give only one of them", name, first, path)
			}
			definedIn[name] = path
		}
		files = append(files, file)
	}
	return files, nil
}

func (d *Definition) readCode() error {
	if d.Code != "" {
		return errors.New("give one of appcode and appcode_file")
	}
	code, err := usertext.ReadFile(d.CodePath)
	d.Code = string(code)
	return err
}

// Explain puts the file before an error about the definition, and shows the line
// of a mistake in the code.
func (d *Definition) Explain(err error) error {
	if err == nil {
		return nil
	}
	where := d.Path
	if !d.Bare() && d.Name != "" {
		where += ": function " + d.PrintedName()
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		lines := strings.Split(d.Code, "\n")
		if mistake, ok := refusal.Compilation(); ok && mistake.Line > 0 && mistake.Line <= len(lines) {
			if where += ": appcode"; d.CodePath != "" {
				where = d.CodePath
			}
			return fmt.Errorf("%s: %w\n  %d | %.200s", where, err, mistake.Line, strings.TrimSpace(lines[mistake.Line-1]))
		}
	}
	return fmt.Errorf("%s: %w", where, err)
}
