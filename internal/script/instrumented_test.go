package script

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/debug"
	"millrace/schema"
)

// observed is all that can be seen of a run. A debugger, if given, is armed once the script has loaded.
func observed(t *testing.T, fn *schema.Function, debugger *debug.Debugger, setup schema.DebugSetup, changes ...*schema.Change) (seen []string) {
	t.Helper()
	program, err := CompileDebugged(nil, fn, debugger)
	require.NoError(t, err, fn.Code)
	defer program.Close()
	runtime, host := start(t, program)
	if debugger != nil {
		debugger.Arm(setup)
	}
	for _, change := range changes {
		if thrown, ok := runtime.Run(change).(*Exception); ok {
			seen = append(seen, thrown.Error(), thrown.Stack)
		}
	}
	return append(seen, strings.Join(host.logs, "\n"), fmt.Sprint(host.calls, host.docs))
}

// prying returns a debugger that steps into everything, and at each stop opens every variable of every frame.
func prying(t *testing.T, stops *int) (debugger *debug.Debugger) {
	open := func(ref int) []schema.Variable {
		reply := debugger.Do(schema.DebugCommand{Command: schema.DebugVariables, Ref: ref})
		assert.Empty(t, reply.Refusal+reply.Exception)
		return reply.Variables
	}
	debugger = debug.New(func(news schema.TrialNews) {
		if news.Paused == nil {
			return
		}
		*stops++
		go func() {
			assert.NotEmpty(t, news.Paused.Stack[0].Scopes, "%+v", news.Paused)
			for _, frame := range news.Paused.Stack {
				for _, scope := range frame.Scopes {
					for _, variable := range open(scope.Ref) {
						if variable.Ref != 0 {
							open(variable.Ref)
						}
					}
				}
			}
			debugger.Do(schema.DebugCommand{Command: schema.DebugStepInto})
		}()
	})
	return debugger
}

func TestInstrumentedCodeBehavesAsTheOriginal(t *testing.T) {
	corpus, err := os.ReadFile("testdata/awkward.js")
	require.NoError(t, err)
	programs := strings.Split(string(corpus), "\n// ")[1:]
	require.Greater(t, len(programs), 30)
	for _, text := range programs {
		name, body, _ := strings.Cut(text, "\n")
		modes := [][]any{{}, {"'use strict';", "const HEAD = 1; var loose = 2;"}}
		if strings.HasPrefix(name, "sloppy") {
			modes = modes[:1]
		}
		t.Run(name, func(t *testing.T) {
			for _, lines := range modes {
				fn, change, stops := function(updating("\n"+body), headers(lines...)), mutation(`{"a":1,"id":18446744073709551615,"list":[1,2,3]}`), 0
				plain := observed(t, fn, nil, schema.DebugSetup{}, change)
				assert.Equal(t, strings.Contains(name, "throws"), len(plain) > 2, plain[0])
				assert.Equal(t, plain, observed(t, fn, prying(t, &stops), schema.DebugSetup{StopAtStart: true}, change))
				assert.Positive(t, stops)
			}
		})
	}
}
