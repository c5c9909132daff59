package functest

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"millrace/internal/funcfile"
	"millrace/internal/lifecycle"
	"millrace/internal/outline"
	"millrace/internal/usertext"
	"millrace/schema"
)

// The fields of these types are exported so that they reach the worker process.
type testCase struct {
	Name, Place string
	Now         time.Time
	Postgres    []string
	// Before gives a table's changes their meta.before.
	Before    bool
	Documents []document
	Replies   []reply
	Answers   []answer
	Steps     []step
}

type document struct {
	In   schema.Keyspace
	ID   string
	Body []byte
	// Expiry is a time, or else Lifetime may count from when the document is stored.
	Expiry   time.Time
	Lifetime time.Duration
}

// step has one of Document, Advance and Expect.
type step struct {
	Place    string
	Op       schema.Op
	Document *document
	// Late keeps the change from the function until the next one is stored.
	Late    bool
	Advance time.Duration
	Expect  []expectation
}

var (
	suiteKeys    = []string{"function", "name", "postgres", "replica_identity_full", "now", "given", "cases"}
	stepKeys     = []string{"update", "delete", "expire", "advance", "expect"}
	defaultStart = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// reader knows the function's names for keyspaces.
type reader struct{ *schema.Config }

// Parse checks a function and reads its cases. It opens no file, whatever they name.
func Parse(root outline.Node, fn schema.Function) (*Suite, error) {
	common := testCase{Now: defaultStart, Postgres: connectionsOf(root.Only(suiteKeys...)), Before: root.Get("replica_identity_full").Bool()}
	fn, err := lifecycle.Check(fn, common.Postgres)
	if err != nil {
		return nil, err
	}
	suite, r := &Suite{function: fn}, reader{&fn.Config}
	common = r.setUp(root, common)
	for _, node := range root.Get("cases").Required().Items() {
		c := r.setUp(node.Only("name", "now", "given", "steps"), common)
		c.Name, c.Place = node.Get("name").Required().Text(), node.Place()
		for _, item := range node.Get("steps").Required().Items() {
			c.Steps = append(c.Steps, r.step(item))
		}
		if len(c.Steps) == 0 || c.Steps[len(c.Steps)-1].Expect == nil {
			node.Failf("the case %q must end with an expect step, or it could not fail", c.Name)
		}
		suite.cases = append(suite.cases, c)
	}
	if len(suite.cases) == 0 {
		root.Get("cases").Failf("there are no cases")
	}
	return suite, root.Err()
}

func connectionsOf(root outline.Node) (names []string) {
	if !root.Get("postgres").Given() {
		return []string{funcfile.UsualConnection}
	}
	for _, item := range root.Get("postgres").Items() {
		names = append(names, item.Text())
	}
	return names
}

// setUp lets a case's own documents and replies win over the file's.
func (r reader) setUp(node outline.Node, common testCase) testCase {
	c, given := common, node.Get("given").Only("documents", "curl", "queries")
	if now := node.Get("now"); now.Given() {
		c.Now = readTime(now)
	}
	c.Documents = slices.Concat(common.Documents, each(given.Get("documents"), func(item outline.Node) document {
		return r.stored(item.Only("in", "id", "doc", "base64", "expiry"))
	}))
	if replies := given.Get("curl"); replies.Given() {
		c.Replies = each(replies, readReply)
	}
	if answers := given.Get("queries"); answers.Given() {
		c.Answers = each(answers, readAnswer)
	}
	return c
}

func each[T any](list outline.Node, read func(outline.Node) T) (values []T) {
	for _, item := range list.Items() {
		values = append(values, read(item))
	}
	return values
}

func (r reader) step(node outline.Node) step {
	s, kinds := step{Place: node.Place()}, node.Only(stepKeys...).Among(stepKeys...)
	if len(kinds) != 1 {
		node.Failf("a step is one of %s: begin each with a dash", strings.Join(stepKeys, ", "))
		return s
	}
	value := node.Get(kinds[0])
	switch kinds[0] {
	case "expect":
		s.Expect = r.expectations(value)
		return s
	case "advance":
		var err error
		if s.Advance, err = usertext.ParseDuration(value.Text()); err != nil || s.Advance <= 0 {
			value.Failf("this must be a duration above zero, such as 500ms, 90s, 1h30m or 3d")
		}
		return s
	case "update":
		s.Document = new(r.stored(value.Only("in", "id", "doc", "base64", "expiry", "late")))
	default:
		s.Document = new(r.address(value.Only("in", "id", "late")))
		s.Op = map[string]schema.Op{"delete": schema.Deletion, "expire": schema.Expiration}[kinds[0]]
	}
	s.Late = value.Get("late").Bool()
	return s
}

func (r reader) address(node outline.Node) document {
	return document{In: r.keyspace(node.Get("in")), ID: node.Get("id").Required().Text()}
}

func (r reader) stored(node outline.Node) document {
	d := r.address(node)
	d.Body = node.Get("doc").JSON()
	if len(node.Among("doc", "base64")) != 1 {
		node.Failf("give doc, or base64 for a binary document")
	} else if encoded := node.Get("base64"); encoded.Given() {
		var err error
		if d.Body, err = base64.StdEncoding.DecodeString(encoded.Text()); err != nil {
			encoded.Failf("%v", err)
		}
	}
	if expiry := node.Get("expiry"); expiry.Given() {
		if d.Lifetime, _ = usertext.ParseDuration(expiry.Text()); d.Lifetime <= 0 {
			d.Expiry = readTime(expiry)
		}
	}
	return d
}

// keyspace reads an alias or a keyspace that the function can reach. The default is the source.
func (r reader) keyspace(node outline.Node) schema.Keyspace {
	keyspace, name := r.Source(), node.Text()
	if i := slices.IndexFunc(r.Buckets, func(b schema.BucketBinding) bool { return b.Alias == name }); i >= 0 {
		keyspace = r.Buckets[i].Keyspace()
	} else if node.Given() {
		keyspace, _ = schema.ParseKeyspace(name) // The zero value overlaps nothing.
	}
	if !slices.ContainsFunc(r.Keyspaces(), keyspace.Overlaps) {
		node.Failf("%q is not a binding's alias, nor a keyspace that the function reaches", name)
	} else if keyspace.HasWildcard() {
		node.Failf("%s has a wildcard: name one collection under in", keyspace)
	}
	return keyspace
}

func readTime(node outline.Node) time.Time {
	at, err := time.Parse(time.RFC3339, node.Text())
	if err != nil || at.Year() < 1971 || at.Year() > 2105 {
		node.Failf("this must be a time from 1971 to 2105 with its zone, such as 2030-01-31T09:00:00Z")
	}
	return at.UTC()
}
