package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

var (
	unknownKey = regexp.MustCompile(`field (.*) not found in type (\S+)`)
	wrongShape = regexp.MustCompile("(?s)cannot unmarshal !\\S* (?:`.{0,10}` )?into (\\S+)")
	// These two quote a value, which may be a secret that starts with * or !!.
	misread  = regexp.MustCompile("(?s)(unknown anchor '|cannot decode !).*")
	plainKey = regexp.MustCompile(`^[A-Za-z_.-]{1,24}$`)
)

// explain words an error of the YAML decoder without Go's types, and without the values that it quotes.
func explain(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:\n  ")
	text = misread.ReplaceAllString(text, "a value that starts with * or ! needs quotes")
	text = unknownKey.ReplaceAllStringFunc(text, func(match string) string {
		parts := unknownKey.FindStringSubmatch(match)
		keys := strings.Join(keysOf(reflect.TypeFor[file](), parts[2]), ", ")
		if !plainKey.MatchString(parts[1]) {
			return "unknown key: the keys here are " + keys + ", each followed by a colon and a space"
		}
		return fmt.Sprintf("unknown key %q: the keys here are %s", parts[1], keys)
	})
	return errors.New(wrongShape.ReplaceAllStringFunc(text, func(match string) string {
		switch into := wrongShape.FindStringSubmatch(match)[1]; {
		case strings.HasPrefix(into, "[]"):
			return "this must be a list"
		case into == "string":
			return "this must be one value; quote it if it starts with [ or {"
		}
		return "this must be keys with their values"
	}))
}

// keysOf returns the keys of the section within t that has the named type.
func keysOf(t reflect.Type, name string) (keys []string) {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		if t.String() != name {
			if keys = keysOf(field.Type, name); keys != nil {
				break
			}
		} else if field.Anonymous {
			keys = append(keys, keysOf(field.Type, field.Type.String())...)
		} else {
			keys = append(keys, field.Tag.Get("yaml"))
		}
	}
	return keys
}
