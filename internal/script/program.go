package script

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"millrace/internal/script/analysis"
	"millrace/internal/script/debug"
	"millrace/internal/script/sqlpp"
	"millrace/internal/store"
	"millrace/schema"
)

// Use is what a function may do through one binding.
type Use struct{ Reads, Writes, Deletes bool }

// Traits is what can be told about a function without running it.
type Traits struct {
	OnUpdate, OnDelete, OnDeploy bool
	// CallsOut is whether the function may call curl or SQL.
	CallsOut bool
	// Timers is whether it may create or cancel a timer.
	Timers bool
	// Catches is whether it may go on after an exception.
	Catches bool
	// Services are those whose built-ins the code names. It may reach others by a computed name.
	Services []store.QueryService
	// NamesConnection is whether its SQL may be meant for another store than that of its source.
	NamesConnection bool
	// Bindings is parallel to the function's bucket bindings.
	Bindings []Use
}

// Program is a compiled function. It is safe for concurrent use.
type Program struct {
	// function must not be changed.
	function *schema.Function
	now      func() time.Time
	source   *source
	code     *goja.Program
	bindings []schema.BucketBinding
	traits   Traits
	watchdog *watchdog
	plan     plan
	v8       *v8Plan
	// debugger is nil unless the code has been instrumented for it.
	debugger *debug.Debugger
	// documents is what all runtimes share.
	documents        sharedDocumentState
	timerContextSize atomic.Int64

	// What language_compatibility decides.
	skipsBinary, missingKeyThrows bool
}

// DialectOf returns the SQL of the store that holds a function's source. See store.OnPostgres for stores.
func DialectOf(stores any, fn *schema.Function) sqlpp.Dialect {
	if store.OnPostgres(stores, fn.Config.SourceBucket) {
		return sqlpp.Postgres
	}
	return sqlpp.Couchbase
}

// CompileFor checks and compiles a function without running any of it. A mistake in the function
// is returned as a *CompileError. stores decides the dialect of its inline SQL, and may be nil.
func CompileFor(stores any, fn *schema.Function) (*Program, error) {
	return CompileDebugged(stores, fn, nil)
}

// CompileDebugged is CompileFor with a debugger, unless that is nil. Such a program takes one Runtime at a time.
func CompileDebugged(stores any, fn *schema.Function, debugger *debug.Debugger) (program *Program, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			program, err = nil, &CompileError{Message: fmt.Sprint("the JavaScript compiler failed: ", cause)}
		}
	}()
	source, err := newSource(fn, DialectOf(stores, fn))
	if err != nil {
		return nil, err
	}
	tree, err := source.parse()
	if err != nil {
		return nil, err
	}
	entries, err := source.entryPoints()
	if err != nil {
		return nil, err
	}
	aliases := bucketAliases(fn)
	script, tooDeep := analysis.New(tree, aliases, append(installedGlobals(), urlAliases(fn)...))
	if tooDeep != nil {
		return nil, source.errorAt(offsetOf(tooDeep.Idx0()),
			fmt.Sprintf("the code is nested more than %d levels deep", analysis.MaxDepth))
	}
	compatibility := fn.Settings.Text("language_compatibility")
	p := &Program{
		function:         fn,
		now:              store.ClockOf(stores),
		source:           source,
		bindings:         slices.Clone(fn.Config.Buckets),
		traits:           newTraits(script, entries, aliases),
		plan:             newPlan(script, entries),
		documents:        sharedDocumentState{ignoresUpsertResults: script.IgnoresResultsOf("upsert")},
		watchdog:         newWatchdog(time.Duration(fn.Settings.Int("execution_timeout")) * time.Second),
		skipsBinary:      compatibility == "6.0.0" || compatibility == "6.5.0",
		missingKeyThrows: compatibility == "6.0.0",
	}
	p.SetTimerContextSize(fn.Settings.Int("timer_context_size"))
	script.DeferBigArithmetic()
	p.v8 = newV8Plan(script)
	if p.debugger = debugger; debugger != nil {
		p.instrument(tree)
	}
	if p.code, err = goja.CompileAST(tree, false); err != nil {
		return nil, source.syntaxError(err, 0)
	}
	return p, nil
}

func bucketAliases(fn *schema.Function) (aliases []string) {
	for _, binding := range fn.Config.Buckets {
		aliases = append(aliases, binding.Alias)
	}
	return aliases
}

func urlAliases(fn *schema.Function) (aliases []string) {
	for _, binding := range fn.Config.URLs {
		aliases = append(aliases, binding.Alias)
	}
	return aliases
}

// Traits errs on the side of what the function might do.
func (p *Program) Traits() Traits { return p.traits }

// Now is the time that handlers see.
func (p *Program) Now() time.Time { return p.now() }

// Handles reports whether the function has a handler for the change.
func (p *Program) Handles(change *schema.Change) bool {
	if change.Op != schema.Mutation {
		return p.traits.OnDelete || change.Op == schema.Firing
	}
	return p.traits.OnUpdate && (change.JSON || !p.skipsBinary)
}

// Filtered reports whether the handler is sure to return at once, with no effect.
// It does not allocate.
func (p *Program) Filtered(change *schema.Change) bool {
	leading := p.plan.entry(change).filter
	return leading != nil && change.Op != schema.Firing && leading.Skips(change)
}

// Close stops the watchdog, after which nothing times out. It may be repeated.
func (p *Program) Close() { p.watchdog.close() }
