package sqlpp

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja/parser"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

// In these cases « and » mark each statement, and ´ stands for a backtick.
var withStatements = []string{
	`«SELECT * FROM b;»`, `«select * from b;»`, `«SeLeCt 1;»`, `«SELECT -1;»`, `«SELECT (a);»`, `«SELECT [1];»`,
	`«SELECT {"a": 1};»`, `«SELECT'a';»`, `«SELECT .5;»`, `«SELECT* FROM b;»`, "«SELECT\n1;»", "«SELECT\n*\nFROM\nb\nWHERE\nx = 1\n;»",
	`«SELECT * FROM ´b´;»`, `«select * from ´b´.s.´c´;»`, `«SELECT (1 + 2) * -3, [1, 2][0] || 'a';»`, `«SELECT (f());»`,
	`«SELECT (a) IN [1];»`, `«SELECT of FROM b;»`, "«SELECT\n  class,\n  new\nFROM default;»", `«SELECT * FROM default:b;»`,
	`«delete from b;»`, `«delete from ´b´;»`, "«delete\nfrom\nb;»", `«DELETE FROM $keyspace;»`,
	`«with x as (SELECT 1) SELECT x;»`, "«with\nx as ([1])\nselect x;»", `«WITH RECURSIVE ´x´ AS (SELECT 1) SELECT x;»`,
	`«FROM b SELECT a;»`, "«from ´b´\nselect *;»", `«(SELECT 1);»`, `x = «((SELECT a FROM b) UNION (SELECT c FROM d));»`,
	"x = «(SELECT * FROM ´b´)\nUNION\n(SELECT * FROM ´c´);»", `if (a) «(SELECT 1);»`, `function f() { return«(SELECT 1);» }`,
	`«INSERT INTO b (KEY, VALUE) VALUES ($k, {"a": $v});»`, "«INSERT\nINTO ´b´\n(KEY, VALUE)\nVALUES (1, 2);»",
	`«upsert into b values (1, 2);»`, "«update ´b´\nset a = 1;»", "«UPDATE b\nAS x\nUNSET x.a;»", `«UPDATE STATISTICS FOR b(a);»`,
	"«MERGE INTO b USING c ON b.a = c.a\nwhen matched then update set b.n = 1;»",
	`«CREATE PRIMARY INDEX ON b;»`, `«CREATE FUNCTION f(a) { a + 1 };»`, "«create index i\non b(a)\nusing gsi\nwith {\"x\": 1};»",
	`«DROP INDEX b.i;»`, `«ALTER INDEX i ON b WITH {};»`, `«BUILD INDEX ON b(i);»`, `«INFER ´b´;»`, `«EXECUTE p;»`, `«EXECUTE FUNCTION f(1);»`,
	`«EXPLAIN SELECT 1;»`, `«explain (select 1);»`, `«ADVISE SELECT a FROM b;»`, `«PREPARE p AS SELECT 1;»`,
	`«GRANT query_select ON b TO u;»`, `«REVOKE query_select ON b FROM u;»`,
	"«select a\nfrom b\nalias\nwhere alias.x = 1\norder by a\ndesc\nnulls first\nlimit 1;»",
	"«SELECT\nfoo(a),\nbar.b\nFROM b\nlet y = 1\nwhere y = 1\nand f(y);»",

	`«SELECT ';', "a;\"b", ´c;d´, 'it''s;' FROM b;» f();`, "«SELECT a -- it's; here\n FROM /* ; */ b // or; 'this\n;»",
	"«SELECT -- first\n a FROM b;»", `«SELECT/**/1;»`, `«SELECT a / 2, b / 3 FROM c;»`, `«SELECT 1;»«SELECT 2;»`,

	"var from; «select *\nfrom\nb;»", `var update = «UPDATE b SET a = 1;»`, `var from = 1; «delete from ´b´;»`, `var select = «select * from ´b´;»`,
	`var select = 1; «select 2;» «SELECT -1;»`, "x = from\n«SELECT a FROM b;»", "x = update\nlet r = «SELECT 1;»",
	"x = select\nq = «SELECT a FROM b;»", "execute (x)\n«INSERT INTO b VALUES (1, 2);»", "f()\n«(SELECT 1);»",
	`function f() { return «SELECT 1;» }`, `f = () => «SELECT 1;»`, `a: «SELECT 1;»`, `switch (a) { case 1: «SELECT 1;» }`,
	`if (a) «SELECT 1;» else «SELECT 2;»`, "for (;;) { break\n«SELECT 1;» }", `o = {select: 1}; o.select(1); «select -1;»`,
	`a = /'/; «SELECT 1;»`, `a = /[/"]\/'/g; «SELECT 1;»`, `a = b / c; «SELECT '/';»`, `a = b++ / c; «SELECT '/';»`,
	`a = (b) / c; «SELECT '/';»`, `if (a) /'/.test(b); «SELECT 1;»`, `{} /'/.test(b); «SELECT 1;»`, `a = {} / 1; «SELECT '/';»`,
	`a = b.return / c; «SELECT '/';»`, `a = typeof /'/; «SELECT 1;»`, `a = b.if(c) / d; «SELECT '/';»`, `a = 1. / b; «SELECT '/';»`,
	"a = ´${´${\"´\"}'´}\"´; «SELECT 1;»", "a = ´${f(() => { «SELECT 1;» })}´;", "a = 'x\\\r\ny'; «SELECT 1;»",
	"// it's\u2028«SELECT 1;»", `async function f() { for await (a of b) /'/.test(a); «SELECT 1;» }`,
}

var javascriptOnly = []string{
	`#!a SELECT 1;`, `var from = 1;`, `a = "SELECT 1;"; b = 'SELECT 1;'; c = ´SELECT 1; ${d} SELECT 2;´;`, "// SELECT 1;\n/* SELECT 2; */",
	`a = /SELECT 1;/;`, `a.select (b); a?.update [1]; a. from - 1;`, `a = {update: 1, select (b) { c; }, from, get infer () {}};`,
	`select(1);`, `select[1];`, `update (x);`, `merge (a, b);`, `insert [0] = 1;`, `create (a);`, `from - 1;`, `from * 2;`,
	`delete b[k];`, `delete from[k];`, `delete from.a;`, "delete from\nf();", `with (a) b = 1;`,
	`for (const x of from) f(x);`, `for (select of from) f();`, `for (select in from) f();`, `select in a;`, `select instanceof A;`,
	`select: for (;;) { continue select; }`, "update: while (a) { break update\nf(); }", `selected = 1; preselect - 1; select_ (a);`,
	`select (a, b);`, `select ();`, `select (a) ? b : c;`, `select = 1;`, `select += 1;`, `select ++;`, `select (a => a);`, `select (a === b);`,
	`a ? select (b) : c;`, `if (select (a)) f();`, `f(select - 1);`, `select * from;`, `select (/'/); f("'");`, "select --;\nf();",
	"function f(select) { select\nfoo(); }", `select (a); function select() {}`, `var {select} = a; select [1];`, `let select; x = select -1;`,
	`f = execute => execute (a);`, "var a, select\nb = 1;", `var select, from; select * from (a);`, "let infer; infer ´a´;",
	"x = from\nf(a)\ng(b);", "x = update\nlet y = 1;", "x = drop\nindex = 1;", "x = create\nuser.save();", "x = build\nfunction f() {};",
	"x = select\nif (a) b = 1;", "function f() { x = select\nreturn /a b/.test(c); }", "select\n´a ${´b c´}´;", "x = insert\ninto(a);",
	`class select extends from { update (a) { b; } static infer = 1; #select; f() { this.#select - 1; } }`, `function* select (a) { b; }`,
	"var select; select\n1.. toFixed(1e+5. a);", "x = from\ny = {select: 1};",
	"var select, from; x = select * from\nvar y = 1;", "x = grant\nf(to);", "x = explain\nf(a);", "function f(select) { return select\n}",
}

var unclosed = []string{
	"«SELECT a FROM b", "{ «SELECT a FROM b }", "{ «SELECT * FROM ´b´\n}", "r = «SELECT a FROM b\nvar x = 1;", "«SELECT 1\nlog(r);",
	"«SELECT a FROM b\nfor (x of r) { f(); }", "«UPDATE b SET a = 1\nif (a) f();", "«SELECT a FROM b\ndst[k] = 1;", "«SELECT 'a;",
	"log(«SELECT 1);", "for (x of «SELECT a FROM b) { f(); }", "«SELECT (a FROM b;", "«SELECT a FROM b -- ;", "«DELETE FROM b\nreturn;",
}

var (
	backticks = strings.NewReplacer("´", "`")
	unmarked  = strings.NewReplacer("´", "`", "«", "", "»", "")
)

func marked(t *testing.T, code string, globals ...string) string {
	t.Helper()
	statements, err := Couchbase.Find(code, globals)
	assert.NoError(t, err, code)
	for i := len(statements) - 1; i >= 0; i-- {
		s := statements[i]
		code = code[:s.Start] + "«" + code[s.Start:s.End] + "»" + code[s.End:]
	}
	return code
}

func syntaxError(code string) error {
	_, err := parser.ParseFile(nil, "", code, 0, parser.WithDisableSourceMaps)
	return err
}

func TestStatementsAreFound(t *testing.T) {
	for _, want := range withStatements {
		assert.Equal(t, backticks.Replace(want), marked(t, unmarked.Replace(want)))
	}
}

func TestJavaScriptIsLeftAlone(t *testing.T) {
	for _, code := range javascriptOnly {
		code = backticks.Replace(code)
		assert.NoError(t, syntaxError(code), code)
		assert.Equal(t, code, marked(t, code))
	}
	assert.Equal(t, "select [k];", marked(t, "select [k];", "select"))
	assert.Equal(t, []string{"select"}, Variables("const select = 1, other = a.from"))
}

func TestMissingSemicolonIsAnError(t *testing.T) {
	for _, code := range unclosed {
		_, err := Couchbase.Find(unmarked.Replace(code), nil)
		assert.Equal(t, &UnclosedError{strings.Index(code, "«")}, err, code)
	}
}

func rewrite(t *testing.T, code string) *Rewritten {
	t.Helper()
	statements, err := Couchbase.Find(code, nil)
	require.NoError(t, err)
	return Couchbase.Rewrite(code, statements)
}

func TestRewriteBindsVariablesWhereTheyStand(t *testing.T) {
	code := "r = SELECT /*+ hint */ '$no', `$no`, a$no, $1, $a -- $no\r\n  FROM /* $no */ b\n WHERE $b.c = $a OR @d; after()"
	r := rewrite(t, code)
	assert.Equal(t, `r =  couchbase.n1qlQuery("SELECT /*+ hint */ '$no', `+"`$no`"+`, a$no, $1, $a\nFROM b\n WHERE $b.c = $a OR @d;", {"$a": a, `+
		"\n\n"+`"$b": b, "$d": d, }); after()`, r.Text)
	for rewritten, original := range map[string]string{"r =": "r =", "n1qlQuery": "SELECT", "b, ": "$b", "after": "after"} {
		assert.Equal(t, strings.Index(code, original), r.Origin(strings.Index(r.Text, rewritten)), rewritten)
	}
}

func TestTargetsOfDML(t *testing.T) {
	b, bsc := schema.NewKeyspace("b", "", ""), schema.NewKeyspace("b", "s", "c")
	for code, want := range map[string]schema.Keyspace{
		"INSERT INTO b VALUES (1, 2);": b, "upsert into `b`(KEY) SELECT 1 FROM x;": b, "DELETE FROM default:b;": b,
		"UPDATE b.s.c x SET a = 1;": bsc, "MERGE INTO `default`:`b` . `s`.c USING x ON a;": bsc, "DELETE FROM /**/ b.s.`c` WHERE a;": bsc,
		"DELETE FROM `a.b-c`;": schema.NewKeyspace("a.b-c", "", ""), "DELETE FROM default;": schema.NewKeyspace("default", "", ""),
		"SELECT * FROM b;": {}, "EXPLAIN DELETE FROM b;": {}, "DELETE FROM system:prepareds;": {}, "DELETE FROM $b;": {},
		"UPDATE STATISTICS FOR b(a);": {}, "UPDATE statistics SET a = 1;": schema.NewKeyspace("statistics", "", ""),
	} {
		statements, err := Couchbase.Find(code, nil)
		require.NoError(t, err, code)
		require.Len(t, statements, 1, code)
		assert.Equal(t, want, statements[0].Writes, code)
	}
}

func TestMayWrite(t *testing.T) {
	for statement, want := range map[string]bool{
		"SELECT 1": false, " /* x */ (select a.update, 'delete', `insert` FROM b);": false, "WITH x AS (SELECT 1) SELECT x": false,
		"update b set a = 1": true, "WITH x AS (DELETE FROM b RETURNING a) SELECT x": true, "EXECUTE p": true, "DROP INDEX i": true,
		"SELECT 1; DROP INDEX i": true, "": true,
	} {
		assert.Equal(t, want, Couchbase.MayWrite(statement), statement)
	}
}

func TestHostileInputTakesLinearTime(t *testing.T) {
	const size = 256 << 10
	texts := []string{strings.Repeat("from -\n", 2000) + "a\nif '" + strings.Repeat("a", 4*size)}
	for _, piece := range []string{
		"from\n", "select (", "(", "`${", "/[", "select /*", "select '", "SELECT 1;", "select $a,\n", "from --\n", "from `", "SELECT 1 --",
	} {
		texts = append(texts, strings.Repeat(piece, size/len(piece))+";")
	}
	for _, code := range texts {
		began := time.Now()
		statements, _ := Couchbase.Find(code, nil)
		Couchbase.Rewrite(code, statements)
		// Each takes a tenth of a second at most, and would take a minute in quadratic time.
		assert.Less(t, time.Since(began), 5*time.Second, code[:20])
	}
}

func FuzzRewrite(f *testing.F) {
	for _, cases := range [][]string{withStatements, javascriptOnly, unclosed} {
		for _, code := range cases {
			f.Add(unmarked.Replace(code))
		}
	}
	f.Fuzz(func(t *testing.T, code string) {
		Couchbase.MayWrite(code)
		statements, _ := Couchbase.Find(code, nil)
		r := Couchbase.Rewrite(code, statements)
		require.Len(t, LineBreak.FindAllString(r.Text, -1), len(LineBreak.FindAllString(code, -1)))
		if len(statements) == 0 {
			require.Equal(t, code, r.Text)
		}
		reached := 0
		for _, s := range statements {
			require.True(t, reached <= s.Start && s.Start < s.End && code[s.End-1] == ';')
			reached = s.End
		}
		reached = 0
		for offset := range len(r.Text) {
			origin := r.Origin(offset)
			require.True(t, reached <= origin && origin < len(code))
			reached = origin
		}
		if slices.ContainsFunc(statements, func(s Statement) bool { return s.foreign }) {
			require.Error(t, syntaxError(code), "JavaScript was taken for what cannot be JavaScript")
		}
	})
}
