package functest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"millrace/internal/funcfile"
	"millrace/internal/outline"
)

var casesEnding = regexp.MustCompile(`(?i)\.test\.(ya?ml|json)$`)

// HasCases reports whether a file is named as cases are: NAME.test.yaml, .yml or .json.
func HasCases(path string) bool { return casesEnding.MatchString(path) }

// ReadFile reads cases and their function. That is in the file that they name, or else beside them under the same name.
func ReadFile(path string) (*Suite, error) {
	root, err := outline.Read(path)
	if err != nil {
		return nil, err
	}
	named := root.Only(suiteKeys...).Get("function")
	functionPath, postgres := funcfile.Beside(path, named.Text()), connectionsOf(root)
	if root.Err() != nil {
		return nil, root.Err()
	}
	if !named.Given() {
		if functionPath = definitionOf(path); functionPath == "" {
			return nil, fmt.Errorf("%s: no function of that name is beside it: give its file under the key function", path)
		}
	}
	definitions, err := funcfile.Check(functionPath, postgres)
	if err != nil {
		return nil, err
	}
	if name := root.Get("name"); name.Given() {
		definitions = slices.DeleteFunc(definitions, func(d funcfile.Definition) bool { return d.PrintedName() != name.Text() })
	}
	if len(definitions) != 1 {
		return nil, fmt.Errorf("%s: %s has %d functions that these cases could be for: choose one with the key name", root.Get("name").Place(), functionPath, len(definitions))
	}
	return Parse(root, definitions[0].Function)
}

// definitionOf prefers a definition to the bare code that it names.
func definitionOf(cases string) string {
	stem := casesEnding.ReplaceAllString(cases, "")
	for _, ending := range []string{".yaml", ".yml", ".json", ".js"} {
		if _, err := os.Stat(stem + ending); err == nil && stem != cases {
			return filepath.Clean(stem + ending)
		}
	}
	return ""
}
