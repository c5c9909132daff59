package script

type v8State struct{}

func (e *engine) imitateV8() {}
