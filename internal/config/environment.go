package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const prefix = "MILLRACE"

// environment sets a key from the variable that is its path in capitals: clusters[0].url
// from MILLRACE_CLUSTERS_0_URL. An empty variable counts as unset.
type environment struct {
	getenv    func(string) string
	variables map[string]bool
	used      bool
}

func (e *environment) get(name string) string {
	e.variables[name] = true
	return e.getenv(name)
}

func (e *environment) override(f *file) { e.used = e.set(reflect.ValueOf(f).Elem(), prefix) }

// set reports whether the environment had anything for the value.
func (e *environment) set(value reflect.Value, name string) (found bool) {
	switch {
	case value.Kind() == reflect.Struct:
		return e.setKeys(value, name)
	case value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Struct:
		for i := range value.Len() {
			found = e.set(value.Index(i), name+"_"+strconv.Itoa(i)) || found
		}
		for {
			entry := reflect.New(value.Type().Elem()).Elem()
			if !e.set(entry, name+"_"+strconv.Itoa(value.Len())) {
				return found
			}
			value.Set(reflect.Append(value, entry))
			found = true
		}
	}
	text := e.get(name)
	switch {
	case text == "":
		return false
	case value.Kind() == reflect.Slice:
		value.Set(reflect.ValueOf(strings.Fields(strings.ReplaceAll(text, ",", " "))))
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.ValueOf(&text))
	default:
		value.SetString(text)
	}
	return true
}

func (e *environment) setKeys(section reflect.Value, name string) (found bool) {
	for field, value := range section.Fields() {
		if !field.Anonymous {
			found = e.set(value, name+"_"+strings.ToUpper(field.Tag.Get("yaml"))) || found
		} else if secret := reflect.New(field.Type).Elem(); e.set(secret, name) {
			// A secret replaces the file's, in whichever form each is given.
			value.Set(secret)
			found = true
		}
	}
	return found
}

// sources names where a mistake may be.
func (e *environment) sources(path string) string {
	switch {
	case path == "":
		return "the " + prefix + "_ variables"
	case e.used:
		return path + " with the " + prefix + "_ variables"
	}
	return path
}

// Unknown returns the names in environ that begin like a setting and are none.
func (c Config) Unknown(environ []string) (names []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		for section := range reflect.TypeFor[file]().Fields() {
			// Without its last letter, a section's name also matches its singular.
			key := strings.ToUpper(section.Tag.Get("yaml"))
			if value != "" && !c.variables[name] && strings.HasPrefix(name, prefix+"_"+key[:len(key)-1]) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}
