package funcfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

const handler = "function OnUpdate() {}"

func TestTheShortFormIsReadFromEitherFile(t *testing.T) {
	t.Setenv("API_TOKEN", "from the environment")
	for name, text := range map[string]string{
		"sub/f.yaml": "\ufeffsource: shop.live.orders\r\nbindings:\r\n  src: {keyspace: shop}\r\n  api: {url: 'https://a.example', bearer_key_env: API_TOKEN}\r\n" +
			"  old: {url: 'https://b.example', username: 007, password_file: secret}\r\n  MAX: {constant: [9007199254740993, 😀]}\r\nsettings: {retry_count: 2}\r\n---\r\n",
		"sub/f.json": `{"source": "shop.live.orders", "settings": {"retry_count": 2}, "bindings": {"src": {"keyspace": "shop"},` + "\n\t" +
			`"api": {"url": "https:\/\/a.example", "bearer_key_env": "API_TOKEN"}, "old": {"url": "https://b.example", "username": "007", "password_file": "secret"},
			"MAX": {"constant": [9007199254740993, "\ud83d\ude00"]}}}`,
	} {
		inFolder(t, map[string]string{name: text, "sub/f.js": handler, "sub/secret": "from a file\n"})
		for _, path := range []string{name, "sub/f.js"} {
			file, err := Read(path)
			require.NoError(t, err)
			assert.Subset(t, file.Paths, []string{name, "sub/f.js"})
			d := file.Definitions[0]
			require.NoError(t, d.Complete(t.Context(), nil))
			assert.Equal(t, schema.Function{Name: "f", Code: handler, Settings: schema.Settings{"retry_count": 2.0}, Config: schema.Config{
				SourceBucket: "shop", SourceScope: "live", SourceCollection: "orders",
				MetadataBucket: "shop", MetadataScope: "eventing", MetadataCollection: "metadata",
				Buckets: []schema.BucketBinding{{Alias: "src", Bucket: "shop", Scope: "_default", Collection: "_default", Access: "r"}},
				URLs: []schema.URLBinding{
					{Alias: "api", URL: "https://a.example", Auth: "bearer", BearerKey: "from the environment", ValidateCertificate: true},
					{Alias: "old", URL: "https://b.example", Auth: "basic", Username: "007", Password: "from a file", ValidateCertificate: true},
				},
				Constants: []schema.ConstantBinding{{Alias: "MAX", Literal: `[9007199254740993,"😀"]`}},
			}}, d.Function)
		}
	}
}

func TestCodeBesideAnExportStaysBare(t *testing.T) {
	inFolder(t, map[string]string{"f.js": handler, "f.json": `{"appname": "f", "appcode_file": "f.js", "settings": {}, ` + keyspaces + "}"})
	file, err := Read("f.js")
	require.NoError(t, err)
	assert.True(t, file.Definitions[0].Bare())
}

func TestASecretIsNeededOnlyByAServer(t *testing.T) {
	inFolder(t, map[string]string{"f.js": handler, "f.yaml": "source: a\nbindings:\n  api: {url: 'http://a', password_env: UNSET_IN_TESTS}"})
	definitions, err := Check("f.js", nil)
	require.NoError(t, err)
	assert.EqualError(t, definitions[0].Complete(t.Context(), nil), "f.yaml:3:40: password_env names UNSET_IN_TESTS, which is not set")
}

func TestCheckGivesThePlace(t *testing.T) {
	const binding = "source: a\nbindings:\n  "
	for _, test := range []struct{ checked, name, text, want string }{
		{"f.js", "f.yaml", "sorce: a", `f.yaml:1:1: unknown key "sorce"`},
		{"f.js", "f.yaml", "name: f", "f.yaml:1:1: source is missing"},
		{"f.js", "f.yaml", "source: a.b", `f.yaml:1:9: keyspace "a.b" is neither`},
		{"f.js", "f.yaml", "source: a\nmetadata: a", "f.yaml:2:11: the source and the metadata keyspace must differ"},
		{"f.js", "f.yaml", "source: a\nsettings: {retry_cuont: 1}", `f.yaml:2:12: unknown setting "retry_cuont"`},
		{"f.js", "f.yaml", "source: a\nsettings: {retry_count: -1}", "f.yaml:2:25: settings.retry_count is -1"},
		{"f.js", "f.yaml", "source: a\nsettings:\n\tretry_count: 1", "line 3 has a tab: indent with spaces"},
		{"f.js", "f.yaml", binding + "class: {keyspace: b}", `f.yaml:3:3: alias "class" is a reserved word`},
		{"f.js", "f.yaml", binding + "b: {keyspace: b, access: w}", `f.yaml:3:3: access must be "r" or "rw"`},
		{"f.js", "f.yaml", binding + "b: {url: ftp://b}", "f.yaml:3:3: url must be a URL"},
		{"f.js", "f.yaml", binding + "b: {url: 'http://b', password: hunter2}", "f.yaml:3:34: a secret does not belong"},
		{"f.js", "f.json", `{"source": "a",}`, "f.json:1:16: not valid JSON"},
		{"f.js", "f.yaml", "```yaml\nsource: a\n```", "line 1 has a Markdown fence"},
		{"f.js", "f.yaml", "name: f\nsource:\u00a0a\nmetadata: b", "line 2 has a no-break space"},
		{"f.js", "f.yaml", "source: a\nbindings:\nsettings:\nmetadata: a", "f.yaml:4:11: the source and"},
		{"g.json", "g.json", `{"appname": "a", "appname": "b"}`, `g.json:1: the field "appname" is given twice`},
		{"g.js", "g.js", "function OnUpdate() {\n  let = = 1;\n}", "g.js:2:9: "},
		{"g.js", "g.js", "function OnUpdate() { DELETE FROM `default`; }", "writes its own source"},
		{"g.json", "g.json", "[\n" + `{"appname": "a", "appcode": "x", ` + keyspaces + "},\n" + `{"appname": "b", "appcode": "x", "settings": {"on_error": 1}}]`,
			"g.json:3:59: function b: settings.on_error is 1"},
		{"g.json", "g.json", `{"appname": "a", "appcode": "function (", ` + keyspaces + "}", "g.json:1:29: function a: appcode: line 1"},
	} {
		inFolder(t, map[string]string{"f.js": handler, test.name: test.text})
		_, err := Check(test.checked, nil)
		assert.ErrorContains(t, err, test.want)
	}
}
