package script

import (
	"github.com/dop251/goja/ast"

	"millrace/internal/script/analysis"
	"millrace/internal/script/filter"
	"millrace/schema"
)

// plan is the set of fast paths that are exact for a script. Its zero value takes none.
type plan struct {
	views              bool
	onUpdate, onDelete entryPlan
	skipsXattrs        bool
}

type entryPlan struct {
	filter *filter.Step
	// sharesMeta is set when one view can be the meta of every invocation.
	sharesMeta bool
}

func newPlan(script *analysis.Script, entries map[string]*ast.FunctionLiteral) plan {
	views := script.AllowsViews()
	update, remove := script.Entry(entries[onUpdate]), script.Entry(entries[onDelete])
	return plan{
		views:       views,
		skipsXattrs: update.Ignores(2),
		onUpdate: entryPlan{
			filter:     update.LeadingFilter(filter.Doc, filter.Meta),
			sharesMeta: update.OnlyReads(1, metaFields),
		},
		onDelete: entryPlan{
			filter:     remove.LeadingFilter(filter.Meta, filter.Options),
			sharesMeta: remove.OnlyReads(0, metaFields),
		},
	}
}

func (p *plan) entry(change *schema.Change) *entryPlan {
	if change.Op == schema.Mutation {
		return &p.onUpdate
	}
	return &p.onDelete
}

func newTraits(script *analysis.Script, entries map[string]*ast.FunctionLiteral, aliases []string) Traits {
	traits := Traits{OnUpdate: entries[onUpdate] != nil, OnDelete: entries[onDelete] != nil, OnDeploy: entries[onDeploy] != nil,
		CallsOut: script.CallsOut(), Timers: script.UsesTimers(), Catches: script.Catches(), Services: namedServices(script),
		NamesConnection: script.Names("connection")}
	for _, alias := range aliases {
		traits.Bindings = append(traits.Bindings, Use(script.BindingAccess(alias)))
	}
	return traits
}
