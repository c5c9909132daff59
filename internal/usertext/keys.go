package usertext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// CheckKeys refuses JSON in which an object has a key twice, since nothing says which value was meant.
// Like encoding/json, it takes no notice of a key's case.
// The text must have been decoded once, which bounds its depth.
func CheckKeys(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return checkValue(decoder, text)
}

func checkValue(decoder *json.Decoder, text []byte) error {
	opening, err := decoder.Token()
	if _, nested := opening.(json.Delim); err != nil || !nested {
		return err
	}
	seen := map[string]bool{}
	for decoder.More() {
		if opening == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			folded := strings.ToLower(key.(string))
			if seen[folded] {
				return fmt.Errorf("line %d: the field %q is given twice: keep one", bytes.Count(text[:decoder.InputOffset()], []byte("\n"))+1, key)
			}
			seen[folded] = true
		}
		if err := checkValue(decoder, text); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
