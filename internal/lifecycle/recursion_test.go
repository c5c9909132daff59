package lifecycle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/schema"
)

func withStatement(name, source, statement string) *schema.Function {
	fn := wired(name, source)
	fn.Code = "function OnUpdate(doc, meta) { " + statement + " }"
	return fn
}

func TestInlineDMLCountsAsAWrite(t *testing.T) {
	for name, row := range map[string]struct {
		starting *schema.Function
		running  []*schema.Function
		want     int
	}{
		"own bucket":         {withStatement("f", "a", "DELETE FROM a;"), nil, 51},
		"own collection":     {withStatement("f", "a.s.c", "UPDATE default:`a`.s.`c` SET x = 1;"), nil, 51},
		"under own wildcard": {withStatement("f", "a.*.*", "DELETE FROM a.s.c;"), nil, 51},
		"sibling collection": {withStatement("f", "a.s.c", "DELETE FROM a;"), nil, 0},
		"read":               {withStatement("f", "a", "SELECT * FROM a;"), nil, 0},
		"string":             {withStatement("f", "a", `N1QL("DELETE FROM a;")`), nil, 0},
		"out by statement":   {withStatement("f", "a", "DELETE FROM b;"), []*schema.Function{wired("g", "b", "a")}, 51},
		"back by statement":  {wired("f", "a", "b"), []*schema.Function{withStatement("g", "b", "upsert into `a` values (1, 2);")}, 51},
		"chain":              {withStatement("f", "a", "DELETE FROM b;"), []*schema.Function{withStatement("g", "b", "DELETE FROM c;")}, 0},
	} {
		assert.Equal(t, row.want, codeOf(checkRecursion(nil, row.starting, row.running)), name)
	}
}

func BenchmarkRecursionThrough500Functions(b *testing.B) {
	var chain []*schema.Function
	for i := range 500 {
		code := strings.Repeat("if (doc.type === 'a') log(meta.id);\n", 100) + fmt.Sprintf("DELETE FROM b%d;", i+1)
		chain = append(chain, withStatement(fmt.Sprint("f", i), fmt.Sprint("b", i), code))
	}
	for b.Loop() {
		assert.NoError(b, checkRecursion(nil, chain[0], chain[1:]))
	}
}
