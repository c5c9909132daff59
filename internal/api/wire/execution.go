package wire

import (
	"encoding/json"
	"strings"

	"millrace/schema"
)

// ExecutionStats are counters whose JSON repeats the calls of curl in an object, by method, as Couchbase has them.
type ExecutionStats schema.Counters

const curlSection = "curl"

// MarshalJSON adds that object.
func (e ExecutionStats) MarshalJSON() ([]byte, error) {
	calls := map[string]uint64{}
	for method, counter := range schema.CurlCalls {
		calls[strings.ToLower(method)] = e[counter]
	}
	fields := map[schema.Counter]any{curlSection: calls}
	for name, count := range e {
		fields[name] = count
	}
	return json.Marshal(fields)
}

// UnmarshalJSON drops it.
func (e *ExecutionStats) UnmarshalJSON(text []byte) error {
	var fields map[schema.Counter]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	delete(fields, curlSection)
	*e = ExecutionStats{}
	for name, value := range fields {
		var count uint64
		if err := json.Unmarshal(value, &count); err != nil {
			return err
		}
		(*e)[name] = count
	}
	return nil
}
