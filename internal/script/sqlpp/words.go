package sqlpp

import "strings"

type words map[string]bool

func wordsOf(list string) words {
	set := words{}
	for w := range strings.FieldsSeq(list) {
		set[w] = true
	}
	return set
}

// has looks a token up in any case, without allocating.
func (w words) has(t token) bool {
	var lower [16]byte
	if t.kind != word || len(t.text) > len(lower) {
		return false
	}
	for i := range len(t.text) {
		lower[i] = t.text[i] | 0x20
	}
	return w[string(lower[:len(t.text)])]
}

// Words of SQL++.
var (
	verbs = wordsOf(`advise alter build create delete drop execute explain from grant infer insert merge
		prepare rename revoke select update upsert with`)
	queryVerbs   = wordsOf("select from with")
	readingVerbs = wordsOf("select from with explain advise infer")
	writingWords = wordsOf("insert upsert update delete merge into execute")
	// definedThings can follow CREATE, DROP and their like.
	definedThings = wordsOf("bucket collection database function group index or primary scope sequence user vector")
	// connectives are the keywords that are no value, so that a value may come next.
	connectives = wordsOf(`all and any array as at between by case cycle delete distinct each element else escape every
		except exclude exists filter first flatten for force from function group groups hash having if in include index
		inner insert intersect into is join key keys keyspace lateral left let letting like limit matched merge nest nl not
		nulls offset on options or order outer over partition primary range raw recursive replace restrict returning right
		rows satisfies select set some then to union unnest unset update upsert use using value values vector when where
		window with within`)
	// closingWords are the keywords that follow a value and can end an expression.
	closingWords = wordsOf("asc desc end last")
)

// Words of JavaScript, in which case matters.
var (
	// leadingWords are followed by an expression or a statement.
	leadingWords = wordsOf("await case delete do else extends in instanceof new return throw typeof void yield")
	// namingWords are followed by a name, or by what cannot be a query.
	namingWords = wordsOf("class const extends function let new var")
	// modifiers are the other words that a name can follow on the same line.
	modifiers = wordsOf("async break continue for get of set static")
	// infixWords can follow a value on the same line.
	infixWords = wordsOf("extends in instanceof of")
	// controlWords take parentheses, after which a statement begins.
	controlWords = wordsOf("for if while with")
	// statementWords begin a statement, and nothing in SQL++.
	statementWords = wordsOf("break const continue do return throw try var while")
)
