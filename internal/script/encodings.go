package script

func (e *engine) installEncodings() {}
