package script

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dop251/goja"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/analysis"
)

func namesIn(text, pattern string) (names []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestDeclarationsMatchTheRuntime(t *testing.T) {
	file, err := os.ReadFile("../../millrace.d.ts")
	require.NoError(t, err)
	// With eval, the script gets everything that is installed only on demand.
	runtime, _ := start(t, compile(t, updating(`try { eval("") } catch (e) { log(e) }`)))
	e := runtime.engine

	others := append(goja.New().GlobalObject().GetOwnPropertyNames(), onUpdate, analysis.ErrorHook)
	for _, binding := range testBindings {
		others = append(others, binding.Alias)
	}
	globals := slices.DeleteFunc(e.vm.GlobalObject().GetOwnPropertyNames(), func(name string) bool { return slices.Contains(others, name) })
	assert.ElementsMatch(t, globals, namesIn(string(file), `(?m)^declare (?:const|function|class) (\w+)`))

	expiring := mutation(`{}`)
	expiring.Expiry, expiring.Ordinal = 1, 1
	for _, name := range journalFields {
		expiring.Xattrs = expiring.Xattrs.Append(name, []byte("[]"))
	}
	objects := map[string]goja.Value{"Couchbase": e.couchbase, "Meta": e.newMeta(expiring)}
	for _, name := range []string{"MutateInSpec", "LookupInSpec", "SearchQuery"} {
		objects[name] = e.couchbase.Get(name)
	}
	for name, object := range objects {
		require.NotNil(t, object, name)
		_, rest, _ := strings.Cut(string(file), "interface "+name+" {")
		members, _, _ := strings.Cut(rest, "\n    }")
		assert.ElementsMatch(t, object.(*goja.Object).GetOwnPropertyNames(), namesIn(members, `(?m)^ {8}(\w+)`), name)
	}
}
