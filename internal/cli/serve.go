package cli

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"millrace/internal/config"
	"millrace/internal/serve"
	"millrace/internal/stack"
)

func (a *app) serveCommands() []*cobra.Command {
	var path string
	read := func() (config.Config, error) { return config.Read(cmp.Or(path, a.Getenv("MILLRACE_CONFIG")), a.Getenv) }
	role := func(role stack.Role, short string) *cobra.Command {
		return leaf(string(role), short, func(ctx context.Context, _ []string) error {
			c, err := read()
			if err != nil {
				return err
			}
			c.DataDir = cmp.Or(a.dir, c.DataDir)
			logger := c.Log.Logger(a.Stderr).With("role", role)
			slog.SetDefault(logger)
			if unknown := c.Unknown(a.Environ); unknown != nil {
				logger.Warn("ignoring variables that name no setting", "variables", unknown)
			}
			return serve.Run(ctx, role, c, logger)
		})
	}
	command := group("serve", "Run millrace's services in production",
		role(stack.All, "Run every service, and JetStream too if the config names no NATS"),
		role(stack.API, "Serve the REST API, and carry out deploys, pauses and undeploys"),
		role(stack.Producer, "Copy changes into the log, or stand by while another producer does"),
		role(stack.Consumer, "Run a share of every deployed function"),
		role(stack.Scheduler, "Tell consumers which timers are due"),
		leaf("probe", "Succeed if the service at health.listen is ready", func(ctx context.Context, _ []string) error {
			c, err := read()
			if err != nil {
				return err
			}
			answer, err := serve.Probe(ctx, c.Health.Listen)
			if err == nil {
				a.printf("%s\n", answer)
			}
			return err
		}))
	command.Example = "  millrace serve all --config millrace.yaml"
	command.PersistentFlags().StringVar(&path, "config", "", "the YAML `file` of settings, which MILLRACE_ variables override (default $MILLRACE_CONFIG)")
	return []*cobra.Command{command}
}
