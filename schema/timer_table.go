package schema

import (
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

//go:embed migrations/*.sql
var migrations embed.FS

// TimerTableComment begins the comment of a table of timers. The number of migrations that it has had
// follows, so that the version is made, dumped and dropped with the table.
const TimerTableComment = "millrace timers, format "

// TimerMigrations returns the SQL that brings a table of timers up to date, and the comment that it
// then has. comment is empty for a table that does not exist. The SQL has {schema}, {table} and {channel} to fill in.
func TimerMigrations(comment string) (steps []string, after string, err error) {
	names, _ := fs.Glob(migrations, "migrations/*.sql")
	version, _ := strconv.ParseUint(strings.TrimPrefix(comment, TimerTableComment), 10, 31)
	if int(version) > len(names) {
		return nil, "", errNewerFormat("table of timers", int(version))
	}
	for _, name := range names[version:] {
		sql, _ := migrations.ReadFile(name) // It has just been listed.
		steps = append(steps, string(sql))
	}
	return steps, fmt.Sprint(TimerTableComment, len(names)), nil
}
