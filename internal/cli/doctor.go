package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/client"
	"millrace/schema"
)

// doctorPatience outlasts the server's own wait for a store.
const doctorPatience = 30 * time.Second

func (a *app) healthCommands() []*cobra.Command {
	var asJSON bool
	var checkup schema.Checkup
	doctor := a.remote("doctor", "Check the server, JetStream, the stores and the functions", func(ctx context.Context, server *client.Client, _ []string) (err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, doctorPatience,
			fmt.Errorf("the server has not answered in %s: see its output, and restart it if it is stuck", doctorPatience))
		defer cancel()
		checkup, err = server.Checkup(ctx)
		return err
	})
	// A server that cannot be found is a finding too.
	ask := doctor.RunE
	doctor.RunE = func(command *cobra.Command, args []string) error {
		err := ask(command, args)
		checkup.Checks = append([]schema.Check{{Subject: "server", OK: err == nil}}, checkup.Checks...)
		if err != nil {
			checkup.Findings = schema.Findings{{Severity: schema.Failed, Cause: err.Error(), Advice: wayOut(err)}}
		}
		if asJSON {
			err = a.printJSON(checkup)
		} else {
			err = a.printCheckup(checkup)
		}
		if problems := len(checkup.Findings.Problems()); problems > 0 {
			err = errors.Join(err, fmt.Errorf("problems found: %d", problems))
		}
		return err
	}
	doctor.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return []*cobra.Command{doctor}
}

func (a *app) printCheckup(checkup schema.Checkup) error {
	var rows [][]string
	for _, check := range checkup.Checks {
		verdict := "ok"
		if !check.OK {
			verdict = "PROBLEM"
		}
		rows = append(rows, []string{verdict, check.Subject})
	}
	for _, finding := range checkup.Findings {
		rows = append(rows, nil, []string{string(finding.Severity), finding.String()})
		if finding.Advice != "" {
			rows = append(rows, []string{"to do", finding.Advice})
		}
	}
	if len(checkup.Findings) == 0 {
		rows = append(rows, nil, []string{"All is well."})
	} else if checkup.Findings.Problems() == nil {
		rows = append(rows, nil, []string{"Nothing is stalled."})
	}
	return a.printTable(rows)
}
