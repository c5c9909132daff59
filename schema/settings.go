package schema

// Settings holds a function's settings as JSON gave them, unknown keys included.
// The accessors fall back to Couchbase's defaults.
type Settings map[string]any

func setting[T any](s Settings, name string) T {
	value, ok := s[name].(T)
	if !ok {
		value, _ = settingRules[name].fallback.(T)
	}
	return value
}

// Int returns an integer setting.
func (s Settings) Int(name string) int64 { return int64(setting[float64](s, name)) }

// Bool returns a boolean setting.
func (s Settings) Bool(name string) bool { return setting[bool](s, name) }

// Text returns a string setting.
func (s Settings) Text(name string) string { return setting[string](s, name) }

// Lines returns a setting that is a list of strings.
func (s Settings) Lines(name string) []string {
	var lines []string
	for _, item := range setting[[]any](s, name) {
		if line, ok := item.(string); ok {
			lines = append(lines, line)
		}
	}
	return lines
}
