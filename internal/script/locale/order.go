package locale

import (
	"errors"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// Order is the locale and options of localeCompare.
type Order struct {
	tag, sensitivity string
	numeric          bool
}

// NewOrder accepts any locale, since the collator knows their alphabets.
func NewOrder(tag string, options Options) (Order, error) {
	r := reader{options: options}
	r.choice("usage", "sort")
	r.choice("caseFirst", "false")
	r.choice("collation", "default")
	r.choice("ignorePunctuation", "false")
	order := Order{tag, r.choice("sensitivity", "base", "accent", "variant"), options("numeric") == "true"}
	return order, r.err
}

// Collator is costly to make, and not safe for concurrent use.
func (o Order) Collator() (*collate.Collator, error) {
	alphabet := language.Und
	if Check(o.tag) != nil {
		var err error
		if alphabet, err = language.Parse(o.tag); err != nil {
			return nil, errors.New("Incorrect locale information provided") //nolint:staticcheck // V8's wording
		}
	}
	options := map[string][]collate.Option{
		"base": {collate.Loose}, "accent": {collate.IgnoreCase},
	}[o.sensitivity]
	if o.numeric {
		options = append(options, collate.Numeric)
	}
	return collate.New(alphabet, options...), nil
}
