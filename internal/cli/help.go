package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const aboutClients = `

A command that needs a server finds the dev that runs in this folder. For another, set
MILLRACE_URL and MILLRACE_PASSWORD, and if need be MILLRACE_USER and MILLRACE_CA_FILE.`

var sections = []struct{ title, commands string }{
	{"Write functions:", "init check test dev sandbox"},
	{"Work with a server:", "function dead-letters timers keyspace doc mcp"},
	{"Operate:", "serve user doctor storage backup restore"},
}

// examples are for the commands that have none of their own. A line that starts with a space continues the command's name.
var examples = map[string][]string{
	"function":           {" import export.json", " deploy enrich --from now", " logs enrich -f"},
	"function import":    {" export.json", " hello.js functions/*.yaml"},
	"function apply":     {" hello.js", " functions/*.yaml --timeout 10m"},
	"function export":    {" > functions.json", " enrich shop/live/totals"},
	"function list":      {"", " --json"},
	"function pause":     {" enrich"},
	"function resume":    {" enrich", " enrich --from now   # if it is held"},
	"function undeploy":  {" enrich"},
	"function delete":    {" enrich"},
	"function wait":      {" enrich", " enrich --timeout 10m"},
	"function stats":     {" enrich", " enrich --json"},
	"function logs":      {" enrich -f", " enrich | grep order::17"},
	"dead-letters":       {" list enrich --groups", " retry enrich --all"},
	"dead-letters list":  {" enrich", " enrich --groups", " enrich --key order::17 --json"},
	"dead-letters show":  {" enrich ID", " enrich ID --document > failed.json"},
	"dead-letters retry": {" enrich --all", " enrich --key order::17 --force"},
	"dead-letters drop":  {" enrich ID", " enrich --superseded"},
	"timers":             {" list reminder", " cancel reminder --reference trial::1"},
	"timers list":        {" reminder", " reminder --callback remind --reference-prefix trial::"},
	"keyspace":           {" create shop.live.orders", " list"},
	"keyspace create":    {" shop", " shop.live.orders shop.eventing.metadata"},
	"keyspace list":      {"", " --json"},
	"doc":                {" load shop.live.orders orders.jsonl", " get shop.live.orders order::17"},
	"doc get":            {" shop.live.orders order::17", " postgres.public.orders 17"},
	"doc delete":         {" shop.live.orders order::17"},
	"doc load":           {" shop.live.orders orders.jsonl.gz", `jq -c '.[] | {id, doc: .}' orders.json | millrace doc load shop.live.orders`},
	"doc dump":           {" shop.live.orders | gzip > orders.jsonl.gz", " shop | millrace doc load copy"},
	"sandbox":            {" shop.live.orders", " --kv-listen 127.0.0.1:0"},
	"serve all":          {" --config millrace.yaml", " --config millrace.yaml --dir /var/lib/millrace"},
	"serve api":          {" --config millrace.yaml"},
	"serve producer":     {" --config millrace.yaml"},
	"serve consumer":     {" --config millrace.yaml", "MILLRACE_HEALTH_LISTEN=127.0.0.1:8098 millrace serve consumer --config millrace.yaml"},
	"serve scheduler":    {" --config millrace.yaml"},
	"serve probe":        {" --config millrace.yaml"},
	"doctor":             {"", "MILLRACE_URL=https://eventing.example.com:8096 millrace doctor --ca-file ca.pem"},
	"storage":            {"", " --json"},
	"backup":             {" millrace.backup"},
	"restore":            {" millrace.backup"},
	"version":            {""},
}

// finish gives each command its examples, its completions and its place in the list.
func (a *app) finish(root *cobra.Command) {
	root.Long = root.Short + "." + aboutClients
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for _, section := range sections {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, command := range root.Commands() {
			if slices.Contains(strings.Fields(section.commands), command.Name()) {
				command.GroupID = section.title
			}
		}
	}
	for _, command := range withDescendants(root) {
		a.offerCompletions(command)
		if command.Example == "" {
			command.Example = examplesOf(command.CommandPath())
		}
	}
}

func examplesOf(path string) string {
	return strings.Join(wordEach(examples[strings.TrimPrefix(path, "millrace ")], func(line string) string {
		if line == "" || line[0] == ' ' {
			line = path + line
		}
		return "  " + line
	}), "\n")
}

func withDescendants(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		all = append(all, withDescendants(child)...)
	}
	return all
}

// similarTo also looks further down, for someone who has left out a group's name.
func similarTo(word string, group *cobra.Command) (similar []string) {
	for _, command := range withDescendants(group)[1:] {
		if command.Name() == word {
			similar = append(similar, command.CommandPath())
		}
	}
	if similar == nil {
		return group.SuggestionsFor(word)
	}
	return similar
}
