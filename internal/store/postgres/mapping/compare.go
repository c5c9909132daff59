package mapping

import (
	"fmt"
	"strings"

	"millrace/internal/store/postgres/pgsql"
)

// CompareKey is a condition on the key, whose values are the parameters from first on.
func (t *Table) CompareKey(operator string, first int) string {
	var parts, values []string
	for i, place := range t.Key {
		column, cast := &t.Columns[place], ""
		// A domain over an enum has no operators, and a parameter is not taken for a composite.
		// A built-in type gets no cast, which would fail once the column has been widened.
		if !strings.HasPrefix(column.Type.SQL, "pg_catalog.") {
			cast = "::" + column.Type.SQL
		}
		parts, values = append(parts, pgsql.Quoted(column.Name)+cast), append(values, fmt.Sprint("$", first+i, cast))
	}
	return fmt.Sprintf("(%s) %s (%s)", strings.Join(parts, ", "), operator, strings.Join(values, ", "))
}
