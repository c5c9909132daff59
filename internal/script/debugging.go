package script

import (
	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"

	"millrace/internal/script/debug"
	"millrace/internal/script/instrument"
)

// instrument comes after every analysis, so that the script takes the paths that it would
// without a debugger. Only those that would hide something from one are given up.
func (p *Program) instrument(tree *ast.Program) {
	p.plan.onUpdate.filter, p.plan.onDelete.filter, p.plan.skipsXattrs = nil, nil, false
	var sites []debug.Site
	for _, site := range instrument.Rewrite(tree, p.source.parts[codePart].statements) {
		line, column := p.source.lineAndColumn(p.source.origin(offsetOf(site.At)))
		sites = append(sites, debug.Site{Site: site, Line: line, Column: column})
	}
	p.debugger.Learn(sites)
}

func (e *engine) attachDebugger() {
	e.program.debugger.Attach(debug.Engine{VM: e.vm, Place: e.program.source.place, Suspend: e.watch.suspend,
		Describe: func(thrown *goja.Exception) string {
			e.adaptError(thrown.Value())
			return e.describe(thrown.Value())
		}})
}

// uncaught lets a debugger see the frames of an exception.
func (e *engine) uncaught(message string, frames []goja.StackFrame) error {
	exception := e.program.source.newException(message, frames)
	if e.program.debugger != nil {
		e.program.debugger.Uncaught(exception.Message, frames)
	}
	return exception
}
