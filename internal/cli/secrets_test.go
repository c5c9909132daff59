package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/cli/clitest"
	"millrace/schema"
)

func TestImportSaysWhichSecretsNeedAValue(t *testing.T) {
	withKey := func(key string) string {
		return exportOf(t, "f", "in", "function OnUpdate() {}", func(fn *schema.Function) {
			fn.Config.URLs = []schema.URLBinding{{Alias: "chat", URL: "https://example.com", Auth: "bearer", BearerKey: key}}
		})
	}
	sh := clitest.New(t)
	sh.Dev()
	for _, command := range []string{"import", "apply"} {
		assert.Contains(t, sh.Run("function", command, withKey(schema.SecretMask)), "f: URL binding chat (depcfg.curl[0]) needs a value for bearer_key")
	}
	sh.Run("function", "apply", withKey("hunter2"))
	assert.Equal(t, "f imported\n", sh.Run("function", "import", withKey(schema.SecretMask)))
}
