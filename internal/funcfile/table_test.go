package funcfile

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func readBare(t *testing.T, code string) (*Definition, error) {
	inFolder(t, map[string]string{"f.js": code})
	file, err := Read("f.js")
	if err != nil {
		return nil, err
	}
	return &file.Definitions[0], nil
}

func TestBareCodeNamesItsTable(t *testing.T) {
	for line, want := range map[string]string{
		"// @table orders\r":       "postgres.public.orders",
		"//\r// @table t\r// more": "postgres.public.t",
		"//@table Shop.orders":     "postgres.Shop.orders",
		"// @table crm.shop.lines": "crm.shop.lines",
		"// @tables are not this":  "default._default._default",
	} {
		d, err := readBare(t, line+"\nfunction OnUpdate() {}")
		require.NoError(t, err)
		assert.Equal(t, want, d.Config.Source().String())
	}
	for _, line := range []string{"// @table", "// @table a b", "// @table a.", "// @table a\n// @table b"} {
		_, err := readBare(t, line)
		assert.ErrorContains(t, err, "f.js: @table", line)
	}
	d, err := readBare(t, "// @table t\nfunction OnUpdate() { SELECT $$;$$; }")
	require.NoError(t, err)
	assert.False(t, d.Config.WritesSource(), "its SQL is PostgreSQL's")
}

type holding schema.Function

func (h holding) Function(context.Context, string) (schema.Function, error) {
	return schema.Function(h), nil
}

func TestChosenBindingsStayUntilTheTableChanges(t *testing.T) {
	chosen := holding{Config: tableConfig(schema.NewKeyspace("postgres", "public", "a"), "r")}
	chosen.Config.Buckets[0].Alias = "mine"
	for table, alias := range map[string]string{"a": "mine", "b": "src"} {
		d, err := readBare(t, "// @table "+table)
		require.NoError(t, err)
		require.NoError(t, d.Complete(t.Context(), chosen))
		assert.Equal(t, table, d.Config.SourceCollection)
		assert.Equal(t, alias, d.Config.Buckets[0].Alias)
	}
}
