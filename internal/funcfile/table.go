package funcfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"millrace/schema"
)

var tableLine = regexp.MustCompile(`(?:^|[\r\n])//[ \t]*@table\b([^\r\n]*)`)

// tableOf returns the table that bare code names, or the zero value.
func tableOf(code string) (table schema.Keyspace, err error) {
	lines := tableLine.FindAllStringSubmatch(code, 2)
	if len(lines) == 0 {
		return table, nil
	} else if len(lines) > 1 {
		return table, errors.New("@table is given twice: a function listens to one table")
	}
	name := strings.TrimSpace(lines[0][1])
	defaults := []string{"postgres.public.", "postgres.", ""}
	if table, err = schema.ParseKeyspace(defaults[min(strings.Count(name, "."), 2)] + name); err != nil || table.CheckNames() != nil {
		return table, fmt.Errorf("@table %q: write TABLE, SCHEMA.TABLE or CONNECTION.SCHEMA.TABLE, in letters, digits, _, - and %%", name)
	}
	return table, nil
}

// NamesTable reports whether the file is bare code with a @table line.
func (d *Definition) NamesTable() bool { return d.table != schema.Keyspace{} }

func tableConfig(table schema.Keyspace, sourceAccess string) schema.Config {
	return schema.Config{
		SourceBucket: table.Bucket, SourceScope: table.Scope, SourceCollection: table.Collection,
		MetadataBucket: table.Bucket, MetadataScope: "millrace", MetadataCollection: "timers",
		Buckets: []schema.BucketBinding{{Alias: "src", Bucket: table.Bucket, Scope: table.Scope, Collection: table.Collection, Access: sourceAccess}},
	}
}

// connections tells the compiler which buckets have PostgreSQL's SQL.
type connections []string

func (c connections) OnPostgres(bucket string) bool { return slices.Contains(c, bucket) }
