package script

import "millrace/internal/script/analysis"

// v8Plan is what a script needs of V8's behaviour. All its runtimes share it.
type v8Plan struct{}

// newV8Plan may rewrite the tree, so it comes last before the tree is compiled.
func newV8Plan(*analysis.Script) *v8Plan { return &v8Plan{} }

type v8State struct{}

func (e *engine) imitateV8() {}
