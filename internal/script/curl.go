package script

// WebHost makes the calls of curl.
type WebHost interface{}

type webState struct{}

func (e *engine) installCurl() {}
