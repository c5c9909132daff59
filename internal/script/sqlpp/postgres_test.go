package sqlpp

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestPostgresStatementsAreFoundWithTheirVariables(t *testing.T) {
	for statement, variables := range map[string]string{
		`SELECT $a::int, (1)::text;`:                                                                "a",
		`SELECT (1)::text;`:                                                                         "",
		`SELECT 'a\' || $a || 'it''s; $no';`:                                                        "a",
		`SELECT E'\'; $no' || e'\\' || $a;`:                                                         "a",
		`SELECT $$;'$no$$, $x$ $$; $no $x$, $a;`:                                                    "a",
		`SELECT "a;""$no\" FROM "T" WHERE t<@$a AND j#>$b @@$c AND x <@no;`:                         "a b c",
		"SELECT 1 -- it's $no;\n /* /* ; */ $no; */ + $a;":                                          "a",
		`UPDATE "Orders" SET n = $a.n WHERE j ?| array['x'] RETURNING *;`:                           "a",
		`delete from "T";`:                                                                          "",
		"insert into t (a)\nvalues ($a)\non conflict (a)\ndo nothing\nreturning a;":                 "a",
		"insert into t values ($a)\non conflict (a)\ndo update\nset a = excluded.a;":                "a",
		"WITH RECURSIVE t(n) AS (SELECT $a UNION SELECT n + 1 FROM t) SELECT n FROM t\nfor update;": "a",
	} {
		code := "r = " + statement + ` f('\''); g(";");`
		found, err := Postgres.Find(code, nil)
		require.NoError(t, err, statement)
		require.Len(t, found, 1, statement)
		assert.Equal(t, statement, code[found[0].Start:found[0].End])
		assert.NoError(t, syntaxError(Postgres.Rewrite(code, found).Text), statement)
		text, parameters := split(lexer{statement, 0, Postgres})
		_, named, err := Number(text)
		require.NoError(t, err)
		var sent, wanted []string
		for i := range parameters {
			sent, wanted = append(sent, parameters[i].text[1:]), append(wanted, named[i].Name)
		}
		assert.Equal(t, variables, strings.Join(sent, " "), statement)
		assert.Equal(t, sent, wanted)
	}
}

func TestPostgresLeavesJavaScriptAlone(t *testing.T) {
	for _, code := range append([]string{`select('it\'s a', "b\" c");`}, javascriptOnly...) {
		found, err := Postgres.Find(backticks.Replace(code), nil)
		assert.NoError(t, err, code)
		assert.Empty(t, found, code)
	}
}

func TestTablesThatDMLWrites(t *testing.T) {
	for code, want := range map[string]schema.Keyspace{
		"UPDATE Orders SET a = 1;":          {Scope: "public", Collection: "orders"},
		`DELETE FROM ONLY shop."Order""s";`: {Scope: "shop", Collection: `Order"s`},
		`INSERT INTO db.s.t VALUES (1);`:    {Scope: "s", Collection: "t"},
	} {
		found, err := Postgres.Find(code, nil)
		require.NoError(t, err, code)
		require.Len(t, found, 1, code)
		assert.Equal(t, want, found[0].Writes, code)
	}
	assert.True(t, Postgres.MayWrite(`WITH a AS (SELECT '\'), b AS (DELETE FROM t) SELECT ''`))
	assert.False(t, Postgres.MayWrite(`SELECT "update", $$ delete $$ FROM t`))
}
