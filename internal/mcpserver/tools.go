package mcpserver

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	reads    = mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	harmless = mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true, OpenWorldHint: new(false)}
	discards = mcp.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)}
	// runsCode can overwrite documents and call other services.
	runsCode = mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
)

var tools = []tool{
	newTool("list_functions", "List the functions, each with its state, source and any problem.", reads, listFunctions),
	newTool("get_function", "Get a function's definition: code, keyspaces, bindings and settings. Secrets read as *****.", reads, getFunction),
	newTool("upsert_function", "Create a function, or replace one that is undeployed or paused. It never deploys or undeploys.", discards, upsertFunction),
	newTool("delete_function", "Delete an undeployed function with its log, history and dead letters.", discards, deleteFunction),
	newTool("deploy_function", "Start a function. Unless it starts from now, it runs on every document that its source already has, "+
		"with all of its writes and curl calls.", runsCode, deployFunction),
	newTool("undeploy_function", "Stop a function and discard its position and its timers. To keep them, pause it instead.", discards, undeployFunction),
	newTool("pause_function", "Stop a function and keep its position and its timers.", harmless, pauseFunction),
	newTool("resume_function", "Run a paused function from where it stopped.", runsCode, resumeFunction),
	newTool("get_function_stats", "Get the state, counters, backlog and problems of one function, or of all.", reads, getStats),
	newTool("get_function_logs", "Get the end of a function's log, oldest line first.", reads, getLogs),
	newTool("list_dead_letters", "List a function's failed events: totals by error, and some of the events.", reads, listDeadLetters),
	newTool("get_dead_letter", "Get one failed event with its document and stack.", reads, getDeadLetter),
	newTool("retry_dead_letters", "Run failed events again with the deployed code. Those that succeed are removed.", runsCode, retryDeadLetters),
	newTool("drop_dead_letters", "Discard failed events for good, without running them.", discards, dropDeadLetters),
	newTool("test_function", "Run cases against a definition or a stored function, offline: no real document, service or secret is reached.", reads, testFunction),
}
