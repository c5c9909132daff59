package funcfile

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/script"
	"millrace/schema"
)

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)

// defaultConfig is for code that names the table, or none if that is zero.
func defaultConfig(table schema.Keyspace, sourceAccess string) schema.Config {
	if table != (schema.Keyspace{}) {
		return tableConfig(table, sourceAccess)
	}
	const source, output, collection = "default", "output", schema.DefaultName
	return schema.Config{
		SourceBucket: source, SourceScope: collection, SourceCollection: collection,
		MetadataBucket: source, MetadataScope: "eventing", MetadataCollection: "metadata",
		Buckets: []schema.BucketBinding{
			{Alias: "src", Bucket: source, Scope: collection, Collection: collection, Access: sourceAccess},
			{Alias: "dst", Bucket: output, Scope: collection, Collection: collection, Access: "rw"},
		},
	}
}

// nameAfter makes a function's name of a file's.
func nameAfter(path string) string {
	return cmp.Or(strings.TrimLeft(notInName.ReplaceAllString(filepath.Base(stem(path)), "_"), "_-"), "function")
}

// bare makes a function of plain code. Only one function may write a source, so
// src is writable only for code that may need it.
func bare(path, code string, table schema.Keyspace) schema.Function {
	fn := schema.Function{Name: nameAfter(path), Code: code, Config: defaultConfig(table, "rw")}
	// Code that does not compile is refused when it is saved.
	if traits, err := script.TraitsOf(connections{table.Bucket}, &fn); err == nil {
		if use := traits.Bindings[0]; !use.Writes && !use.Deletes {
			fn.Config = defaultConfig(table, "r")
		}
	}
	return fn
}

// Bare reports whether the file has only code.
func (d *Definition) Bare() bool { return d.Path == d.CodePath }

// Server is where a function may already be.
type Server interface {
	Function(ctx context.Context, name string) (schema.Function, error)
}

// Complete gives bare code the settings, keyspaces and bindings that its function
// has on the server, so that the defaults never replace what someone has chosen.
// Code that names another table has chosen anew. A short definition gets its secrets.
func (d *Definition) Complete(ctx context.Context, server Server) error {
	if !d.Bare() {
		return d.readSecrets()
	}
	saved, err := server.Function(ctx, d.PrintedName())
	if wire.HasCode(err, wire.FunctionNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	d.Settings = saved.Settings
	if d.NamesTable() && d.table != saved.Config.Source() {
		return nil
	}
	if !reflect.DeepEqual(saved.Config, defaultConfig(d.table, "r")) && !reflect.DeepEqual(saved.Config, defaultConfig(d.table, "rw")) {
		d.Config = saved.Config
	}
	return nil
}

// Wiring says, on indented lines, where the function listens and what it can reach.
func (d *Definition) Wiring() string {
	text := fmt.Sprintf("  listens to %s\n", d.Config.Source())
	for _, binding := range d.Config.Buckets {
		access := map[string]string{"r": " (read only)", "rw": " (read and write)"}[binding.Access]
		text += fmt.Sprintf("  %s is %s%s\n", binding.Alias, binding.Keyspace(), access)
	}
	return text
}
