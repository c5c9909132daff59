package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/schema"
)

func (a *app) userCommand() *cobra.Command {
	add := a.changingUser("add NAME [ROLE...]", "Add a user, with a password from the terminal or standard input", (*client.Client).AddUser, true, true)
	add.Example = "  millrace user add vera read_only\n  millrace user add ci 'eventing_manage_functions[shop:sales]' 'data_dcp_reader[shop]' < password.txt"
	passwd := a.changingUser("passwd NAME", "Replace a user's password, from the terminal or standard input", (*client.Client).ChangeUser, true, false)
	passwd.Example = "  millrace user passwd vera"
	roles := a.changingUser("set-roles NAME [ROLE...]", "Replace all of a user's roles", (*client.Client).ChangeUser, false, true)
	roles.Example = "  millrace user set-roles vera read_only 'data_reader[shop]'"
	remove := a.remote("remove NAME", "Remove a user, and pause the functions that they own", func(ctx context.Context, server *client.Client, args []string) error {
		return a.printUserChange(server.RemoveUser(ctx, args[0]))
	})
	remove.Example = "  millrace user remove vera"
	list := report(a, "list", "List the users and their roles", func(ctx context.Context, server *client.Client, _ []string) ([]wire.Account, error) {
		return server.Users(ctx)
	}, accountRows)
	list.Example = "  millrace user list --json"
	whoami := report(a, "whoami", "Show your own name and roles", func(ctx context.Context, server *client.Client, _ []string) (wire.Account, error) {
		return server.Me(ctx)
	}, func(account wire.Account) [][]string { return accountRows([]wire.Account{account}) })
	whoami.Example = "  MILLRACE_USER=vera millrace user whoami"
	users := group("user", "Manage users and their roles", add, list, passwd, roles, remove, whoami)
	users.Example = "  millrace user add vera read_only\n  millrace user list"
	return users
}

var accountRows = rowEach([]string{"NAME", "ROLES"}, func(account wire.Account) []string { return []string{account.Name, account.Roles.String()} })

type userChange func(*client.Client, context.Context, string, wire.AccountChange) (wire.AccountChanged, error)

func (a *app) changingUser(usage, short string, change userChange, withPassword, withRoles bool) *cobra.Command {
	return a.remote(usage, short, func(ctx context.Context, server *client.Client, args []string) error {
		var given wire.AccountChange
		if withRoles {
			given.Roles = make(schema.Roles, len(args)-1)
		}
		for i, text := range args[1:] {
			if err := given.Roles[i].UnmarshalText([]byte(text)); err != nil {
				return err
			}
		}
		if withPassword {
			password, err := a.readPassword()
			if err != nil {
				return err
			}
			given.Password = &password
		}
		return a.printUserChange(change(server, ctx, args[0], given))
	})
}

func (a *app) printUserChange(changed wire.AccountChanged, err error) error {
	if err == nil {
		a.printf("%s\n", changed.Info)
	}
	for _, name := range changed.Paused {
		a.notef("Function %s is paused: its owner has lost a role that it needs.\n", name)
	}
	return err
}

// readPassword takes no argument, which other users of the machine could see.
func (a *app) readPassword() (string, error) {
	if file, ok := a.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return a.askPassword(file)
	}
	lines := bufio.NewScanner(a.Stdin)
	if !lines.Scan() {
		return "", errors.Join(errors.New("give the password as the first line of standard input"), lines.Err())
	}
	return strings.TrimPrefix(lines.Text(), "\ufeff"), nil
}

// askPassword puts the terminal in raw mode, where an interrupt ends the reading.
func (a *app) askPassword(terminal *os.File) (string, error) {
	before, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	defer term.Restore(int(terminal.Fd()), before) //nolint:errcheck // Nothing more can be done.
	prompt := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{terminal, a.Stderr}, "")
	password, err := prompt.ReadPassword("New password: ")
	if err != nil {
		return "", fmt.Errorf("no password was given: %w", err)
	}
	if again, err := prompt.ReadPassword("Once more: "); err != nil || again != password {
		return "", errors.New("the two passwords differ")
	}
	return password, nil
}

func (a *app) adoptCommand() *cobra.Command {
	command := a.remote("adopt NAME", "Have a paused or undeployed function run with your rights", func(ctx context.Context, server *client.Client, args []string) error {
		err := server.Adopt(ctx, args[0])
		if err == nil {
			a.printf("%s now runs with your rights.\n", args[0])
		}
		return err
	})
	command.Example = "  millrace function adopt shop/sales/enrich"
	return command
}
