package cli

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"millrace/internal/client"
	"millrace/internal/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	command := a.remote("mcp", "Serve the Model Context Protocol on standard input and output", func(ctx context.Context, server *client.Client, _ []string) error {
		err := mcpserver.New(server).Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(a.Stdin), Writer: leftOpen{a.Stdout}})
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
	command.Example = "  millrace mcp --dir ~/shop/.millrace\n  MILLRACE_URL=https://millrace.example.com:8096 MILLRACE_USER=assistant MILLRACE_PASSWORD=... millrace mcp"
	return command
}

type leftOpen struct{ io.Writer }

func (leftOpen) Close() error { return nil }
