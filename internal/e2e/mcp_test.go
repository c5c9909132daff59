package e2e

import (
	"os"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADesktopClientReachesTheToolsOverStdio(t *testing.T) {
	t.Parallel()
	o := operate(start(t))
	require.NoError(t, o.Functions.Save(o.Ctx, define("mirror", mirrorCode)))
	for password, want := range map[string]string{"secret": `"name":"mirror"`, "wrong": "ERR_UNAUTHENTICATED"} {
		command := exec.Command(os.Args[0], "mcp")
		command.Env = append(os.Environ(), asCommand+"=1", "MILLRACE_URL="+o.url, "MILLRACE_PASSWORD="+password)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(o.Ctx, &mcp.CommandTransport{Command: command}, nil)
		require.NoError(t, err)
		result, err := session.CallTool(o.Ctx, &mcp.CallToolParams{Name: "admin_eventing_list_functions"})
		require.NoError(t, err)
		assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, want)
		assert.NoError(t, session.Close(), "it exits with status 0 when its input ends")
	}
}
