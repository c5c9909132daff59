package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/funcfile"
	"millrace/internal/functest"
)

// offlineCommands need no server.
func (a *app) offlineCommands() []*cobra.Command {
	return []*cobra.Command{a.initCommand(), a.checkCommand(), a.testCommand()}
}

func (a *app) initCommand() *cobra.Command {
	command := leaf("init [NAME]", "Write a function's code, settings and test cases, to start from", func(_ context.Context, args []string) error {
		written, err := funcfile.WriteStarter(append(args, "hello")[0])
		if err == nil {
			a.printf("Wrote %s\n  Test it:  millrace test %s\n  Run it:   millrace dev %s\n", strings.Join(written, ", "), written[2], written[0])
		}
		return err
	})
	command.Example = "  millrace init\n  millrace init functions/totals"
	return command
}

func (a *app) checkCommand() *cobra.Command {
	var postgres []string
	command := leaf("check FILE...", "Find the mistakes in function files and test cases, with no server", func(_ context.Context, paths []string) error {
		failed := 0
		for _, path := range paths {
			var err error
			if functest.HasCases(path) {
				_, err = functest.ReadFile(path)
			} else {
				_, err = funcfile.Check(path, postgres)
			}
			if err != nil {
				failed++
				a.notef("%v\n", err)
			} else {
				a.printf("%s: ok\n", path)
			}
		}
		if failed > 0 {
			return fmt.Errorf("%d of %d files failed the check", failed, len(paths))
		}
		return nil
	})
	command.Flags().StringSliceVar(&postgres, "postgres", []string{funcfile.UsualConnection}, "the `names` of the buckets that are PostgreSQL connections")
	command.Example = "  millrace check hello.js\n  millrace check export.json functions/*.yaml"
	return command
}

func (a *app) testCommand() *cobra.Command {
	var asJSON bool
	var only string
	var timeout time.Duration
	command := leaf("test [PATH...]", "Run functions offline against their cases", func(ctx context.Context, paths []string) error {
		suites, err := readSuites(paths)
		if err != nil {
			return err
		}
		all, failed := []functest.Result{}, 0
		for _, suite := range suites {
			results, err := suite.Run(ctx, timeout, func(name string) bool { return strings.Contains(name, only) })
			if err != nil {
				return err
			}
			for _, result := range results {
				if all = append(all, result); !result.Passed {
					failed++
				}
				if !asJSON {
					a.printResult(result)
				}
			}
		}
		switch {
		case len(all) == 0:
			return fmt.Errorf("no case has %q in its name", only)
		case asJSON:
			err = a.printJSON(all)
		case failed == 0:
			a.printf("%d of %[1]d cases passed\n", len(all))
		}
		if failed > 0 {
			return fmt.Errorf("%d of %d cases failed", failed, len(all))
		}
		return err
	})
	command.Long = command.Short + `.

A PATH is a file of cases, a function's file with NAME.test.yaml beside it, or a
folder to search for such files. The default is the current folder.`
	command.Example = "  millrace test\n  millrace test hello.js --run order"
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().StringVar(&only, "run", "", "run only the cases that have this `text` in their name")
	command.Flags().DurationVar(&timeout, "timeout", functest.DefaultTimeout, "how long one invocation may take, if execution_timeout is longer")
	return command
}

// readSuites reports the mistakes of all files before any case runs.
func readSuites(paths []string) (suites []*functest.Suite, failures error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, path := range paths {
		files, err := casesAt(path)
		failures = errors.Join(failures, err)
		for _, file := range files {
			suite, err := functest.ReadFile(file)
			suites, failures = append(suites, suite), errors.Join(failures, err)
		}
	}
	return suites, failures
}

func casesAt(path string) (files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		for _, ending := range []string{".test.yaml", ".test.yml", ".test.json"} {
			if beside := strings.TrimSuffix(path, filepath.Ext(path)) + ending; !functest.HasCases(path) && exists(beside) {
				files = append(files, beside)
			}
		}
		if files == nil && filepath.Ext(path) != ".js" {
			files = []string{path}
		}
	} else {
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			if skipped := entry.Name()[0] == '.' || entry.Name() == "node_modules"; skipped && entry.IsDir() {
				return fs.SkipDir
			} else if !skipped && functest.HasCases(name) {
				files = append(files, filepath.Join(path, name))
			}
			return nil
		})
	}
	if err == nil && files == nil {
		err = fmt.Errorf("%s has no cases: put them in NAME.test.yaml beside the function, as millrace init does", path)
	}
	return files, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (a *app) printResult(result functest.Result) {
	// Keys and lines come from documents, and must not steer the terminal.
	plain := func(text string) string {
		if strings.ContainsFunc(text, steers) {
			return strconv.Quote(text)
		}
		return text
	}
	if result.Passed {
		a.printf("ok    %s: %s\n", result.Function, plain(result.Name))
		return
	}
	a.printf("FAIL  %s: %s\n", result.Function, plain(result.Name))
	for _, failure := range result.Failures {
		a.printf("  %s: %s\n", failure.Place, plain(failure.What))
		if failure.Expected+failure.Actual != "" {
			a.printf("    - expected: %s\n    + actual:   %s\n", plain(cmp.Or(failure.Expected, "nothing")), plain(cmp.Or(failure.Actual, "nothing")))
		}
	}
	for _, line := range result.Logs {
		a.printf("  log: %s\n", plain(line))
	}
}
