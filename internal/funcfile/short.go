package funcfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"millrace/internal/outline"
	"millrace/schema"
)

var shortKeys = []string{"name", "code", "function_scope", "source", "metadata", "bindings", "settings"}

// isShort tells the short form from an export, and from JSON that is about something else.
func isShort(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml":
		return true
	case ".json":
		root, err := outline.Read(path)
		return err == nil && !root.Mentions("appname", "appcode", "depcfg") && root.Mentions("source", "metadata", "bindings", "settings")
	}
	return false
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// besideCode lists the files that may describe the code of a .js file, and none for another.
func besideCode(path string) []string {
	if !strings.EqualFold(filepath.Ext(path), ".js") {
		return nil
	}
	return []string{stem(path) + ".yaml", stem(path) + ".yml", stem(path) + ".json"}
}

// shortFormOf returns the file itself, the one beside it, or "" if the short form is not in use.
func shortFormOf(path string) (string, error) {
	var found []string
	for _, candidate := range append(besideCode(path), path) {
		if _, err := os.Stat(candidate); err != nil {
			continue
		} else if isShort(candidate) {
			found = append(found, candidate)
		} else if candidate != path {
			// Code must not fall back to the default keyspaces because its settings have a stray comma.
			if _, err := outline.Read(candidate); err != nil {
				return "", err
			}
		}
	}
	if len(found) > 1 {
		return "", fmt.Errorf("%s has both %s and %s beside it: keep one", path, found[0], found[1])
	}
	return cmp.Or(found...), nil
}

// shortReader remembers which of its values became which field of the definition.
type shortReader struct {
	Definition
	fields map[string]outline.Node
}

// readShort adds the function of a short definition to the file.
func (f File) readShort(path string) (File, error) {
	f.Paths = append(f.Paths, path)
	root, err := outline.Read(path)
	if err != nil {
		return f, err
	}
	r := shortReader{Definition{Path: path, CodePath: stem(path) + ".js"}, map[string]outline.Node{}}
	r.read(root.Only(shortKeys...))
	if f.Paths = append(f.Paths, r.CodePath); root.Err() != nil {
		return f, root.Err()
	}
	if given := f.Paths[0]; given != path && filepath.Clean(given) != filepath.Clean(r.CodePath) {
		return f, fmt.Errorf("%s: this names other code than %s, which is beside it", root.Get("code").Place(), given)
	}
	if err := r.readCode(); err != nil {
		return f, fmt.Errorf("%s: the code: %w", root.Get("code").Place(), err)
	}
	if table, _ := tableOf(r.Code); table != (schema.Keyspace{}) && table != r.Config.Source() {
		return f, fmt.Errorf("%s: the code's @table line names %s instead: remove that line", root.Get("source").Place(), table)
	}
	if _, err := r.Normalized(); err != nil {
		return f, r.inOwnWords(err)
	}
	f.Definitions = []Definition{r.Definition}
	return f, nil
}

func (r *shortReader) read(root outline.Node) {
	r.Name = cmp.Or(root.Get("name").Text(), nameAfter(r.Path))
	if code := root.Get("code"); code.Given() {
		r.CodePath = Beside(r.Path, code.Text())
	}
	if scope := root.Get("function_scope").Only("bucket", "scope"); scope.Given() {
		r.Scope = schema.FunctionScope{Bucket: scope.Get("bucket").Text(), Scope: scope.Get("scope").Text()}
	}
	source := keyspaceAt(root.Get("source").Required())
	metadata := schema.NewKeyspace(source.Bucket, "eventing", "metadata")
	if given := root.Get("metadata"); given.Given() {
		metadata = keyspaceAt(given)
	} else if source.Bucket == UsualConnection {
		table := tableConfig(source, "")
		metadata = table.Metadata()
	}
	r.Config = schema.Config{SourceBucket: source.Bucket, SourceScope: source.Scope, SourceCollection: source.Collection,
		MetadataBucket: metadata.Bucket, MetadataScope: metadata.Scope, MetadataCollection: metadata.Collection}
	r.fields["appname"], r.fields["appcode"] = root.Get("name"), root.Get("code")
	r.fields["depcfg"], r.fields["function_scope"] = root.Get("metadata"), root.Get("function_scope")
	for _, pair := range root.Get("bindings").Optional().Pairs() {
		r.fields[r.bind(pair.Name, pair.Value)] = pair.Key
	}
	r.Settings = schema.Settings{}
	for _, pair := range root.Get("settings").Optional().Pairs() {
		if !schema.IsSetting(pair.Name) {
			pair.Key.Failf("unknown setting %q", pair.Name)
		}
		var value any
		if err := json.Unmarshal(pair.Value.JSON(), &value); err != nil {
			pair.Value.Failf("this number is out of range")
		}
		r.Settings[pair.Name], r.fields["settings."+pair.Name] = value, pair.Value
	}
}

func keyspaceAt(node outline.Node) schema.Keyspace {
	keyspace, err := schema.ParseKeyspace(node.Text())
	if err = cmp.Or(err, keyspace.CheckNames()); err != nil {
		node.Failf("%v", err)
	}
	return keyspace
}

// bind returns the field that the binding has become.
func (r *shortReader) bind(alias string, node outline.Node) string {
	c := &r.Config
	switch {
	case node.Get("url").Given():
		c.URLs = append(c.URLs, r.urlBinding(alias, node))
		return fmt.Sprintf("depcfg.curl[%d]", len(c.URLs)-1)
	case node.Get("constant").Given():
		c.Constants = append(c.Constants, schema.ConstantBinding{Alias: alias, Literal: string(node.Only("constant").Get("constant").JSON())})
		return fmt.Sprintf("depcfg.constants[%d]", len(c.Constants)-1)
	case !node.Get("keyspace").Given():
		node.Failf("a binding needs one of the keys keyspace, url and constant, as in {keyspace: shop.live.orders, access: rw}")
	}
	keyspace := keyspaceAt(node.Only("keyspace", "access").Get("keyspace"))
	c.Buckets = append(c.Buckets, schema.BucketBinding{Alias: alias, Bucket: keyspace.Bucket, Scope: keyspace.Scope,
		Collection: keyspace.Collection, Access: cmp.Or(node.Get("access").Text(), "r")})
	return fmt.Sprintf("depcfg.buckets[%d]", len(c.Buckets)-1)
}

var (
	exportField = regexp.MustCompile(`^(depcfg(?:\.\w+\[\d+\])?|settings\.\w+|\w+)(?:\.|: )?`)
	shortWords  = map[string]string{"appname": "name", "appcode": "the code", "value": "alias", "hostname": "url", "auth_type": "auth"}
)

// inOwnWords rewords a message about an export's field, and gives it its place.
func (r *shortReader) inOwnWords(err error) error {
	text := err.Error()
	found := exportField.FindStringSubmatch(text)
	if found == nil || r.fields[found[1]] == (outline.Node{}) {
		return fmt.Errorf("%s: %w", r.Path, err)
	}
	if strings.HasPrefix(text, "depcfg") {
		text = text[len(found[0]):]
	}
	words := strings.SplitN(text, " ", 2)
	text = strings.Join(slices.Replace(words, 0, 1, cmp.Or(shortWords[words[0]], words[0])), " ")
	return errors.New(r.fields[found[1]].Place() + ": " + text)
}
