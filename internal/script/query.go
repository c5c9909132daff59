package script

// QueryHost runs queries.
type QueryHost interface{}

type queryState struct{}

func (e *engine) installQueries() {}

func (e *engine) closeQueries() {}
