// Package instrument rewrites a parsed script so that it calls a hook before each
// statement. Nodes keep their positions and functions their text, and what is
// added has names that no script can spell, so the script behaves as it did.
package instrument

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"millrace/internal/script/analysis"
)

// Hook is the global that is called with the index of a Site, and the function of its Scope.
const Hook = "<step>"

// Site is a place where a run can stop.
type Site struct {
	At    file.Idx
	Scope *Scope
	// Debugger is set for a debugger statement.
	Debugger bool
}

type instrumenter struct {
	sites  []Site
	scopes int
}

// Rewrite changes code, which is some of the tree's function declarations.
func Rewrite(tree *ast.Program, code []ast.Statement) []Site {
	in := &instrumenter{}
	variables := slices.DeleteFunc(slices.Clone(tree.Body), func(s ast.Statement) bool {
		_, isFunction := s.(*ast.FunctionDeclaration)
		return isFunction
	})
	script := in.newScope(Script, nil, append(lexicalNames(variables), varNames(tree.DeclarationList)...))
	for _, declaration := range code {
		in.visit(declaration, script)
	}
	tree.Body = declaring(script, 1, tree.Body)
	return in.sites
}

// declaring keeps directives first.
func declaring(scope *Scope, at file.Idx, list []ast.Statement) []ast.Statement {
	directives := 0
	for directives < len(list) && analysis.Directive(list[directives]) != nil {
		directives++
	}
	return slices.Insert(list, directives, scope.declaration(at))
}

// visit rewrites what is inside a node.
func (in *instrumenter) visit(node ast.Node, scope *Scope) {
	switch n := node.(type) {
	case nil:
	case *ast.FunctionLiteral:
		in.function(n.ParameterList, n.DeclarationList, n.Body, scope)
	case *ast.ArrowFunctionLiteral:
		if concise, ok := n.Body.(*ast.ExpressionBody); ok {
			at := concise.Idx0()
			n.Body = block(at, &ast.ReturnStatement{Return: at, Argument: concise.Expression})
		}
		in.function(n.ParameterList, n.DeclarationList, n.Body.(*ast.BlockStatement), scope)
	case *ast.ClassStaticBlock:
		in.function(&ast.ParameterList{}, n.DeclarationList, n.Block, scope)
	case *ast.BlockStatement:
		n.List = in.scoped(n.LeftBrace, lexicalNames(n.List), n.List, scope)
	case *ast.CatchStatement:
		in.visit(n.Parameter, scope)
		n.Body.List = in.scoped(n.Catch, append(appendNames(nil, n.Parameter), lexicalNames(n.Body.List)...), n.Body.List, scope)
	case *ast.SwitchStatement:
		in.switchStatement(n, scope)
	case *ast.IfStatement:
		in.visit(n.Test, scope)
		n.Consequent = in.body(n.Consequent, nil, scope)
		if n.Alternate != nil {
			n.Alternate = in.body(n.Alternate, nil, scope)
		}
	case *ast.WithStatement:
		in.visit(n.Object, scope)
		n.Body = in.body(n.Body, nil, scope)
	case *ast.WhileStatement:
		n.Test, n.Body = in.test(n.Test, nil, scope), in.body(n.Body, nil, scope)
	case *ast.DoWhileStatement:
		n.Body, n.Test = in.body(n.Body, nil, scope), in.test(n.Test, nil, scope)
	case *ast.ForStatement:
		in.forStatement(n, scope)
	case *ast.ForInStatement:
		n.Body = in.forEach(n.Into, n.Source, n.Body, scope)
	case *ast.ForOfStatement:
		n.Body = in.forEach(n.Into, n.Source, n.Body, scope)
	default:
		for _, child := range analysis.Children(node) {
			in.visit(child, scope)
		}
	}
}

// function also stops at the closing brace, where the last statement's work can be seen.
func (in *instrumenter) function(parameters *ast.ParameterList, vars []*ast.VariableDeclaration, body *ast.BlockStatement, outer *Scope) {
	in.visit(parameters, outer)
	names := appendNames(appendBound([]string{This}, parameters.List), parameters.Rest)
	scope := in.newScope(Function, outer, slices.Concat(names, varNames(vars), lexicalNames(body.List)))
	returns := false
	if len(body.List) > 0 {
		_, returns = body.List[len(body.List)-1].(*ast.ReturnStatement)
	}
	body.List = declaring(scope, body.LeftBrace, in.list(body.List, scope))
	if !returns {
		body.List = append(body.List, in.step(Site{At: body.RightBrace, Scope: scope}))
	}
}

// scoped gives statements a scope of their own, if there are names for one.
func (in *instrumenter) scoped(at file.Idx, names []string, list []ast.Statement, outer *Scope) []ast.Statement {
	if len(names) == 0 {
		return in.list(list, outer)
	}
	scope := in.newScope(Block, outer, names)
	return declaring(scope, at, in.list(list, scope))
}

func (in *instrumenter) list(statements []ast.Statement, scope *Scope) (rewritten []ast.Statement) {
	for _, statement := range statements {
		if site, stops := siteOf(statement, scope); stops {
			rewritten = append(rewritten, in.step(site))
		}
		in.visit(statement, scope)
		rewritten = append(rewritten, statement)
	}
	return rewritten
}

// siteOf puts a labelled statement's stop before its labels, which must stay on their loop.
func siteOf(statement ast.Statement, scope *Scope) (_ Site, stops bool) {
	switch s := statement.(type) {
	case *ast.LabelledStatement:
		return siteOf(s.Statement, scope)
	case *ast.FunctionDeclaration, *ast.EmptyStatement, *ast.BlockStatement, *ast.TryStatement, *ast.WhileStatement, *ast.DoWhileStatement:
		return Site{}, false
	}
	_, isDebugger := statement.(*ast.DebuggerStatement)
	return Site{statement.Idx0(), scope, isDebugger}, analysis.Directive(statement) == nil && !analysis.IsErrorHook(statement)
}

// body adds braces where one statement becomes several. names are those of a loop's head.
func (in *instrumenter) body(statement ast.Statement, names []string, scope *Scope) ast.Statement {
	at := statement.Idx0()
	list := in.scoped(at, names, []ast.Statement{statement}, scope)
	if len(list) == 1 {
		return statement
	}
	return block(at, list...)
}

// test stops before each test of a loop. Its head has no room for a declaration, so the scope is made on the spot.
func (in *instrumenter) test(test ast.Expression, names []string, outer *Scope) ast.Expression {
	at := test.Idx0()
	step := in.call(Site{At: at, Scope: outer})
	if len(names) > 0 {
		scope := in.newScope(Block, outer, names)
		in.sites[len(in.sites)-1].Scope, step.ArgumentList[1] = scope, scope.function(at)
	}
	in.visit(test, outer)
	return &ast.SequenceExpression{Sequence: []ast.Expression{step, test}}
}

func (in *instrumenter) forStatement(loop *ast.ForStatement, scope *Scope) {
	var names []string
	if head, ok := loop.Initializer.(*ast.ForLoopInitializerLexicalDecl); ok {
		names = appendBound(nil, head.LexicalDeclaration.List)
	}
	in.visit(loop.Initializer, scope)
	if loop.Test != nil {
		loop.Test = in.test(loop.Test, names, scope)
	}
	in.visit(loop.Update, scope)
	loop.Body = in.body(loop.Body, names, scope)
}

func (in *instrumenter) forEach(into ast.ForInto, source ast.Expression, body ast.Statement, scope *Scope) ast.Statement {
	var names []string
	if head, ok := into.(*ast.ForDeclaration); ok {
		names = appendNames(nil, head.Target)
	}
	in.visit(into, scope)
	in.visit(source, scope)
	return in.body(body, names, scope)
}

// switchStatement declares the one scope of its cases in each, since a run can enter at any.
func (in *instrumenter) switchStatement(s *ast.SwitchStatement, scope *Scope) {
	in.visit(s.Discriminant, scope)
	var names []string
	for _, clause := range s.Body {
		names = append(names, lexicalNames(clause.Consequent)...)
	}
	for _, clause := range s.Body {
		in.visit(clause.Test, scope)
		clause.Consequent = in.scoped(clause.Case, names, clause.Consequent, scope)
	}
}

func (in *instrumenter) step(site Site) ast.Statement {
	return &ast.ExpressionStatement{Expression: in.call(site)}
}

func (in *instrumenter) call(site Site) *ast.CallExpression {
	index := &ast.NumberLiteral{Idx: site.At, Value: int64(len(in.sites))}
	in.sites = append(in.sites, site)
	return &ast.CallExpression{Callee: identifier(Hook, site.At), LeftParenthesis: site.At, RightParenthesis: site.At,
		ArgumentList: []ast.Expression{index, identifier(site.Scope.constant, site.At)}}
}

func block(at file.Idx, list ...ast.Statement) *ast.BlockStatement {
	return &ast.BlockStatement{LeftBrace: at, List: list, RightBrace: at}
}
