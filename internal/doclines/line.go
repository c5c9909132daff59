// Package doclines reads and writes documents as JSON Lines, and loads them into a store.
package doclines

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"millrace/internal/script/jsonscan"
	"millrace/internal/store"
	"millrace/internal/usertext"
	"millrace/schema"
)

// The flags by which Couchbase's SDKs tell JSON from raw bytes.
const (
	JSONFlags   = 0x02000000
	BinaryFlags = 0x03000000
)

// longestRelativeExpiry is the largest expiry that Couchbase takes as seconds from now.
const longestRelativeExpiry = 30 * 24 * 60 * 60

const usualForm = `each line must be {"id": key, "doc": value}`

type line struct {
	ID     once    `json:"id"`
	RawID  []byte  `json:"id_base64"`
	Doc    once    `json:"doc"`
	RawDoc []byte  `json:"doc_base64"`
	Expiry uint32  `json:"expiry"`
	Flags  *uint32 `json:"flags"`
}

// once is a field's text. Of two, nothing says which was meant.
type once []byte

func (o *once) UnmarshalJSON(text []byte) error { return o.set(bytes.Clone(text)) }

func (o *once) set(text []byte) error {
	if *o != nil {
		return errors.New(`"id" or "doc" is given twice`)
	}
	*o = text
	return nil
}

// Parse reads one line. The body keeps its bytes, and shares none with text.
func Parse(text []byte) (store.Write, error) {
	var l line
	if !l.scan(text) {
		if err := l.unmarshal(text); err != nil {
			return store.Write{}, err
		}
	}
	key, err := l.key()
	if err != nil {
		return store.Write{}, err
	}
	if (l.Doc == nil) == (l.RawDoc == nil) {
		return store.Write{}, errors.New(`needs one of "doc" and "doc_base64"; ` + usualForm)
	}
	write := store.Write{Key: key, Body: l.Doc, Flags: JSONFlags, Expiry: l.Expiry}
	if l.RawDoc != nil {
		write.Body, write.Flags = l.RawDoc, BinaryFlags
	}
	if l.Flags != nil {
		write.Flags = *l.Flags
	}
	return write, CheckExpiry(l.Expiry)
}

// scan reads a good line of the usual fields in one quick pass. It leaves any other to unmarshal.
func (l *line) scan(text []byte) bool {
	return jsonscan.EachField(jsonscan.Borrow(text), func(name, value string) bool {
		switch name {
		case "id":
			return l.ID.set([]byte(value)) == nil
		case "doc":
			return l.Doc.set([]byte(value)) == nil
		case "expiry":
			return json.Unmarshal([]byte(value), &l.Expiry) == nil
		case "flags":
			return json.Unmarshal([]byte(value), &l.Flags) == nil
		}
		return false
	})
}

func (l *line) unmarshal(text []byte) error {
	if !utf8.Valid(text) {
		return usertext.ErrNotUTF8
	}
	if bytes.HasPrefix(text, []byte("[")) {
		return errors.New("this is a JSON array, not JSON Lines: jq -c '.[]' converts it; " + usualForm)
	}
	*l = line{}
	if err := json.Unmarshal(text, l); err != nil && bytes.Contains(text, []byte("}\r{")) {
		return errors.New("the lines end in CR alone: save the file with LF or CRLF")
	} else if err != nil {
		return fmt.Errorf("%w; %s", usertext.ExplainJSON(err), usualForm)
	}
	return nil
}

// CheckExpiry refuses a number that is more likely a lifetime than a time.
func CheckExpiry(expiry uint32) error {
	if expiry != 0 && expiry <= longestRelativeExpiry {
		return fmt.Errorf("expiry %d must be a time in Unix seconds, not a lifetime", expiry)
	}
	return nil
}

var writtenReplacement = regexp.MustCompile(`(?i)\\ufffd|\x{fffd}`)

func (l *line) key() ([]byte, error) {
	switch {
	case (l.ID == nil) == (l.RawID == nil):
		return nil, errors.New(`needs one of "id" and "id_base64"; ` + usualForm)
	case l.RawID != nil:
		return l.RawID, nil
	case len(bytes.Trim(l.ID, "0123456789")) == 0:
		return l.ID, nil
	case l.ID[0] != '"':
		return nil, fmt.Errorf(`"id" is %.40s, but must be a string`, l.ID)
	case bytes.IndexByte(l.ID, '\\') < 0:
		return l.ID[1 : len(l.ID)-1], nil
	}
	var key string
	err := json.Unmarshal(l.ID, &key)
	if replaced := strings.Count(key, "\ufffd"); replaced > 0 && replaced > len(writtenReplacement.FindAll(l.ID, -1)) {
		return nil, fmt.Errorf(`"id" is %.40s, which has half of a surrogate pair: give such a key as id_base64`, l.ID)
	}
	return []byte(key), err
}

// Append adds the line that Parse turns back into the document. A JSON body
// that spans lines loses its white space; every other byte is kept.
func Append(dst []byte, doc *schema.Change) []byte {
	if utf8.Valid(doc.Key) {
		key, _ := json.Marshal(string(doc.Key))
		dst = append(append(dst, `{"id":`...), key...)
	} else {
		dst = appendBase64(dst, `{"id_base64":`, doc.Key)
	}

	body, isJSON := oneLine(doc)
	// SDKs read a JSON body without flags, which is what functions write, as JSON.
	usualFlags := doc.Flags == JSONFlags || doc.Flags == 0
	if isJSON {
		dst = append(append(dst, `,"doc":`...), body...)
	} else {
		dst, usualFlags = appendBase64(dst, `,"doc_base64":`, doc.Body), doc.Flags == BinaryFlags
	}
	if !usualFlags {
		dst = strconv.AppendUint(append(dst, `,"flags":`...), uint64(doc.Flags), 10)
	}
	if doc.Expiry != 0 {
		dst = strconv.AppendUint(append(dst, `,"expiry":`...), uint64(doc.Expiry), 10)
	}
	return append(dst, "}\n"...)
}

func oneLine(doc *schema.Change) (body []byte, ok bool) {
	if !doc.JSON || !utf8.Valid(doc.Body) {
		return nil, false
	}
	if bytes.IndexByte(doc.Body, '\n') < 0 && bytes.IndexByte(doc.Body, '\r') < 0 {
		return doc.Body, true
	}
	if text := jsonscan.Borrow(doc.Body); jsonscan.Valid(text) {
		return jsonscan.AppendCompact(make([]byte, 0, len(text)), text), true
	}
	// It is nested too deeply for the scanner, or is not JSON after all.
	var compact bytes.Buffer
	err := json.Compact(&compact, doc.Body)
	return compact.Bytes(), err == nil
}

func appendBase64(dst []byte, field string, data []byte) []byte {
	dst = append(append(dst, field...), '"')
	return append(base64.StdEncoding.AppendEncode(dst, data), '"')
}
