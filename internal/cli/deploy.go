package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"millrace/internal/client"
	"millrace/schema"
)

func (a *app) deployCommand() *cobra.Command {
	var from string
	var yes, wait bool
	var command *cobra.Command
	var options client.DeployOptions
	command = a.waiting("deploy NAME", "Start a function", transitionTimeout, func(ctx context.Context, server *client.Client, args []string) (err error) {
		if options.Boundary, err = boundaryOf(from); err != nil {
			return err
		}
		if err := a.deploy(ctx, server, args[0], options, yes); err != nil || options.Paused {
			return err
		} else if !wait {
			a.noteBackfill(ctx, server, args[0])
			return nil
		}
		if !command.Flags().Changed("timeout") {
			ctx = command.Context()
		}
		return a.onFunction(a.wait, "has caught up")(ctx, server, args)
	})
	command.Example = "  millrace function deploy enrich --from now\n" +
		"  millrace function deploy enrich --from everything --wait\n" +
		"  millrace function deploy reminder --from now --paused --rearm-timers   # to take over from Couchbase Eventing"
	command.Flags().StringVar(&from, "from", "", "`where` to start: everything or now (default: the function's dcp_stream_boundary, which this replaces)")
	command.Flags().BoolVar(&options.Paused, "paused", false, "only mark the starting position, for a later resume")
	command.Flags().BoolVar(&options.RearmTimers, "rearm-timers", false, "start from now, after a pass over the existing documents in which only future timers take effect")
	command.Flags().BoolVar(&wait, "wait", false, "return only once the existing documents are handled, however long that takes unless --timeout is given")
	command.MarkFlagsMutuallyExclusive("wait", "paused")
	addYes(command, &yes)
	return command
}

func (a *app) noteBackfill(ctx context.Context, server *client.Client, name string) {
	if !isTerminalFile(a.Stderr) {
		return
	}
	if stats, err := server.Stats(ctx, name); err == nil && stats.Boundary == schema.BoundaryEverything && stats.Remaining != nil && stats.Remaining.Backlog > 0 {
		a.notef("It is working through the existing documents. To watch: millrace function wait %s\n", name)
	}
}

func addYes(command *cobra.Command, yes *bool) {
	command.Flags().BoolVarP(yes, "yes", "y", false, "do not ask before every existing document runs through a function that calls curl")
}

func (a *app) deploy(ctx context.Context, server *client.Client, name string, options client.DeployOptions, yes bool) error {
	if !yes && !options.RearmTimers {
		if err := a.confirmCalls(ctx, server, name, options.Boundary, false); err != nil {
			return err
		}
	}
	if err := server.Deploy(ctx, name, options); err != nil {
		return err
	}
	if !options.Paused {
		a.printf("%s deployed\n", name)
		return nil
	}
	a.printf("%s deployed and paused\n", name)
	return a.noteTakeOver(ctx, server, name)
}

var namesCurl, namesCreateTimer = regexp.MustCompile(`\bcurl\b`), regexp.MustCompile(`\bcreateTimer\b`)

// noteTakeOver comes while the move can still be called off.
func (a *app) noteTakeOver(ctx context.Context, server *client.Client, name string) error {
	status, err := server.Status(ctx, name)
	if err != nil || status.Predecessor == nil {
		return err
	}
	a.notef("It will skip the writes of the Couchbase Eventing function with handleruuid %d.\n", status.Predecessor.HandlerUUID)
	fn, err := server.Function(ctx, name)
	if status.Rearm == nil && namesCreateTimer.MatchString(fn.Code) {
		a.notef("Warning: that function's pending timers go when it is undeployed. To make them again here, undeploy %s and deploy it with --rearm-timers.\n", name)
	}
	return err
}

// confirmCalls asks only on a terminal, so that no script stops. A request that the function's state refuses needs no warning.
func (a *app) confirmCalls(ctx context.Context, server *client.Client, name, boundary string, resuming bool) error {
	fn, err := server.Function(ctx, name)
	if err != nil || fn.Settings[schema.DeploymentStatus] != resuming || len(fn.Config.URLs) == 0 || !namesCurl.MatchString(fn.Code) ||
		cmp.Or(boundary, fn.Settings.Text(schema.StreamBoundary)) != schema.BoundaryEverything {
		return err
	}
	a.notef("Warning: %s calls curl, and from everything it runs on every document that %s already has. To run only later changes, start it from now.\n", name, fn.Config.Source())
	if !isTerminalFile(a.Stdin) || !isTerminalFile(a.Stderr) {
		return nil
	}
	a.notef("Go on? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case given := <-answer:
		if given == "y" || given == "yes" {
			return nil
		}
		return errors.New(name + " was not started")
	}
}

func isTerminalFile(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// rearmText is empty for a function that was not deployed to rearm its timers.
func rearmText(p *schema.RearmProgress) string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("%d%%: %d documents, %d failed; %d timers armed, %d of them late; %d left out as due before the deploy",
		p.Percent, p.Documents, p.Failed, p.Armed, p.Missed, p.PastDue)
}
