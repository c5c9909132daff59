package schema

// IsSetting reports whether a function's setting is one that is checked, and not merely kept.
func IsSetting(name string) bool {
	_, known := settingRules[name]
	return known
}
