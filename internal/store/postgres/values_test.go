package postgres_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

const ownTypes = `CREATE TYPE mood AS ENUM ('so so', 'NULL'); CREATE DOMAIN moody AS mood; CREATE DOMAIN short AS varchar(3);
	CREATE DOMAIN pair AS int[]; CREATE TYPE "Odd type" AS ("a b" text, n numeric, at timestamptz, tags text[], j jsonb);
	CREATE TYPE textrange AS RANGE (subtype = text)`

// mappedValues has, for each type, literals and their JSON in turn.
var mappedValues = map[string][]string{
	"int8": {"9007199254740991", "9007199254740991", "9007199254740992", `"9007199254740992"`, "-9223372036854775808", `"-9223372036854775808"`},
	"numeric": {"1.50", "1.50", "12345678901234567890.123456789", "12345678901234567890.123456789", "1e20", `"100000000000000000000"`,
		"NaN", `"NaN"`, "-Infinity", `"-Infinity"`},
	"float8":  {"0.30000000000000004", "0.30000000000000004", "1e300", "1e+300", "-0", "-0", "NaN", `"NaN"`, "Infinity", `"Infinity"`},
	"float4":  {"0.1", "0.1"},
	"bool":    {"yes", "true", "no", "false"},
	"text":    {"", `""`, "null", `"null"`, "é\"\\\n\x01😀", `"é\"\\\n\u0001😀"`, `a\`, `"a\\"`, `\n`, `"\\n"`},
	"char(3)": {"a", `"a  "`},
	"bit(3)":  {"101", `"101"`},
	"uuid":    {"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
	"bytea":   {`\x00ff5c`, `"\\x00ff5c"`},
	"date":    {"2024-02-03", `"2024-02-03"`, "0044-03-15 BC", `"0044-03-15 BC"`, "infinity", `"infinity"`},
	"time":    {"24:00", `"24:00:00"`}, "timetz": {"01:02:03.5+05:30", `"01:02:03.5+05:30"`},
	"timestamp": {"2024-02-03 04:05:06.789012", `"2024-02-03T04:05:06.789012"`, "-infinity", `"-infinity"`},
	"timestamptz": {"2024-03-01 01:00:00.5+00", `"2024-03-01T01:00:00.5Z"`, "1800-01-01 00:00+00", `"1800-01-01T00:00:00Z"`,
		"0001-01-01 00:00+00", `"0001-01-01T00:00:00Z"`, "0044-03-15 12:00+00 BC", `"0044-03-15T12:00:00Z BC"`, "20000-01-01 00:00+00", `"20000-01-01T00:00:00Z"`},
	"interval": {"-1 year 2 days -00:00:03.5", `"P-1Y2DT-3.5S"`},
	"json":     {`{"b":1, "b":1e400}`, `{"b":1, "b":1e400}`},
	"jsonb":    {`{"n":12345678901234567890}`, `{"n": 12345678901234567890}`, `"text"`, `"text"`},
	"int4[]":   {"{}", "[]", "{{1,NULL},{3,4}}", "[[1,null],[3,4]]", "[0:1]={1,2}", `"[0:1]={1,2}"`},
	"text[]":   {`{"NULL",NULL,"","a,\"b\\","{"," "}`, `["NULL",null,"","a,\"b\\","{"," "]`},
	"jsonb[]":  {`{"[1]",NULL,"\"a\""}`, `[[1],null,"a"]`, `{{1},{2}}`, `"{{1},{2}}"`, `{"null"}`, `"{\"null\"}"`},
	"box[]":    {"{(1,1),(0,0);(2,2),(1,1)}", `["(1,1),(0,0)","(2,2),(1,1)"]`},
	"mood[]":   {`{"so so","NULL"}`, `["so so","NULL"]`},
	"moody":    {"so so", `"so so"`}, "short": {"abc", `"abc"`}, "pair[]": {`{"{1,2}","{3}"}`, "[[1,2],[3]]"},
	"int4range":      {"[1,5]", `{"lower":1,"upper":6,"bounds":"[)"}`, "empty", `"empty"`},
	"tstzrange":      {"(2024-01-01 00:00+00,)", `{"lower":"2024-01-01T00:00:00Z","upper":null,"bounds":"()"}`},
	"textrange":      {`["","a""\\)"]`, `{"lower":"","upper":"a\"\\)","bounds":"[]"}`},
	"int4multirange": {"{[1,2),[5,)}", `[{"lower":1,"upper":2,"bounds":"[)"},{"lower":5,"upper":null,"bounds":"[)"}]`, "{}", "[]"},
	`"Odd type"`: {`("x""y",1.0,2024-01-01 00:00+00,"{a,""b c""}","{""k"":1}")`,
		`{"a b":"x\"y","n":1.0,"at":"2024-01-01T00:00:00Z","tags":["a","b c"],"j":{"k": 1}}`},
	`"Odd type"[]`: {`{"(\"\",,,,)",NULL}`, `[{"a b":"","n":null,"at":null,"tags":null,"j":null},null]`},
	"inet":         {"10.0.0.1/8", `"10.0.0.1/8"`}, "int2vector": {"1 2", `"1 2"`},
}

func TestValuesComeBackTheSameWhateverTheSettings(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(ownTypes)
	names := map[string]string{}
	for sqlType, cases := range mappedValues {
		names[sqlType] = fmt.Sprint("t", len(names))
		db.Exec(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v %s)", names[sqlType], sqlType))
		for i := 0; i < len(cases); i += 2 {
			db.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%d, $v$%s$v$)", names[sqlType], i, cases[i]))
		}
	}
	for _, setting := range []string{"DateStyle = 'SQL, DMY'", "TimeZone = 'America/St_Johns'", "IntervalStyle = sql_standard",
		"bytea_output = escape", "extra_float_digits = -3", "client_encoding = LATIN1", "array_nulls = off"} {
		db.Exec("ALTER DATABASE " + db.Name + " SET " + setting)
	}
	table := bindTable(t, db, "")
	for sqlType, cases := range mappedValues {
		table.Documents, _ = table.store.Documents(t.Context(), schema.NewKeyspace("pg", "public", names[sqlType]))
		for i := 0; i < len(cases); i += 2 {
			assert.Equal(t, fmt.Sprintf(`{"id":%d,"v":%s}`, i, cases[i+1]), table.get(strconv.Itoa(i)), sqlType)
			assert.NoError(t, table.try(store.Upsert, strconv.Itoa(i+1), `{"v":`+cases[i+1]+`}`), sqlType)
			assert.True(t, pgtest.Value[bool](db, fmt.Sprintf(
				"SELECT count(*) = 2 AND count(v::text) = 2 AND count(DISTINCT v::text) = 1 FROM %s WHERE id IN (%d, %d)", names[sqlType], i, i+1)), cases[i])
		}
	}
	for sqlType, value := range map[string]string{"short": `"abcd"`, "char(3)": `"abcd"`, "int8": "1.5", "bit(3)": `"1"`,
		"text": `"\u0000"`, "int4range": `{"from":1}`, `"Odd type"`: `{"other":1}`} {
		table.Documents, _ = table.store.Documents(t.Context(), schema.NewKeyspace("pg", "public", names[sqlType]))
		assert.ErrorAs(t, table.try(store.Upsert, "99", `{"v":`+value+`}`), new(*store.Refusal), "%s is not cut to fit %s", value, sqlType)
	}
}

func TestKeysOfEveryShape(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(ownTypes)
	long := strings.Repeat("k", 2000)
	for i, row := range []struct{ columns, values, key string }{
		{"a int8 PRIMARY KEY", "9007199254740993", "9007199254740993"},
		{"a text PRIMARY KEY", "'" + long + "'", long},
		{"a text PRIMARY KEY", "''", ""},
		{"a timestamptz PRIMARY KEY", "'2024-01-01 00:00+01'", "2023-12-31T23:00:00Z"},
		{"a moody PRIMARY KEY", "'so so'", "so so"},
		{"a int[] PRIMARY KEY", "'{1,2}'", "[1,2]"},
		{"a jsonb PRIMARY KEY", `'"x"'`, `"x"`},
		{`"B b" text, "a"".x" int8, c int, PRIMARY KEY ("a"".x", "B b") INCLUDE (c)`, `'x","y', 9007199254740993, 1`, `["9007199254740993","x\",\"y"]`},
		{"a int NOT NULL CONSTRAINT u UNIQUE); ALTER TABLE t8 REPLICA IDENTITY USING INDEX u; SELECT (1", "5", "5"},
	} {
		name := fmt.Sprint("t", i)
		db.Exec(fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s VALUES (%[3]s)", name, row.columns, row.values))
		table := bindTable(t, db, name)
		var key, body string
		require.NoError(t, table.Documents.(store.Table).Dump(t.Context(), func(change *schema.Change) error {
			key, body = string(change.Key), string(change.Body)
			return nil
		}))
		assert.Equal(t, row.key, key)
		for want, after := range [][]byte{[]byte(key), nil} {
			rows := 0
			require.NoError(t, table.Documents.(store.Table).Page(t.Context(), after, 5, func(*schema.Change) error {
				rows++
				return nil
			}), row.columns)
			assert.Equal(t, want, rows, row.columns)
		}
		require.NoError(t, table.try(store.Delete, key, ""), row.columns)
		table.put(key, body)
		table.put(key, body)
		assert.Equal(t, body, table.get(key))
	}
	assertRefusal(t, bindTable(t, db, "t7").try(store.Upsert, "[1]", "{}"), `a value for each of a".x, B b`)
	numbered := bindTable(t, db, "t0")
	assert.Empty(t, numbered.get("not a number"))
	assert.ErrorIs(t, numbered.try(store.Delete, "not a number", ""), store.ErrNotFound)
	assertRefusal(t, numbered.try(store.Upsert, "not a number", "{}"), "invalid input syntax for type bigint")
}
