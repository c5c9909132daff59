package analysis

import "github.com/dop251/goja/ast"

// Children returns the nodes directly inside one.
func Children(node ast.Node) (children []ast.Node) {
	walk(&place{node: node}, func(p *place) bool {
		if p.parent != nil {
			children = append(children, p.node)
		}
		return p.parent == nil
	})
	return children
}

// IsErrorHook reports whether HookErrors added the statement.
func IsErrorHook(statement ast.Statement) bool {
	if expression, ok := statement.(*ast.ExpressionStatement); ok {
		call, ok := expression.Expression.(*ast.CallExpression)
		return ok && nameOf(call.Callee) == ErrorHook
	}
	return false
}
