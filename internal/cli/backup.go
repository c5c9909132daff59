package cli

import "github.com/spf13/cobra"

func (a *app) backupCommands() []*cobra.Command { return nil }
