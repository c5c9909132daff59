openapi: 3.0.3
info:
  title: millrace
  version: "1"
  description: Couchbase Eventing's REST API, and millrace's additions. rest.md explains it. Every path is also served under /_p/event.
servers:
  - url: /
security:
  - password: []
tags:
  - {name: couchbase, description: Routes that Couchbase has}
  - {name: millrace, description: Additions}

paths:
  /api/v1/functions:
    get:
      summary: List the definitions
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Function"}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Save definitions and follow their lifecycle flags
      tags: [couchbase]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Functions"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Result"}}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete every undeployed function
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Result"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/import:
    post:
      summary: Save definitions, undeployed
      tags: [couchbase]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Functions"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Result"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/export:
    get:
      summary: List the definitions with both lifecycle flags false
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Function"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/backup:
    parameters:
      - {name: include, in: query, schema: {type: string}}
      - {name: exclude, in: query, schema: {type: string}}
    get:
      summary: Export the definitions that pass a filter
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Function"}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Import them, and rename keyspaces
      tags: [couchbase]
      parameters:
        - {name: remap, in: query, schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Functions"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Result"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Read a definition
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Function"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Save a definition and follow its lifecycle flags
      tags: [couchbase]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Functions"}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete an undeployed function
      tags: [couchbase]
      parameters:
        - {name: handleruuid, in: query, schema: {type: integer}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/deploy:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Begin to deploy
      tags: [couchbase]
      parameters:
        - {name: paused, in: query, schema: {type: boolean}}
        - {name: rearm_timers, in: query, schema: {type: boolean}}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/undeploy:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Begin to undeploy
      tags: [couchbase]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/pause:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Begin to pause
      tags: [couchbase]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/resume:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Begin to resume
      tags: [couchbase]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/settings:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Read the settings
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Merge settings and follow the lifecycle flags
      tags: [couchbase]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/config:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Read the keyspaces and bindings
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Depcfg"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Replace them
      tags: [couchbase]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Depcfg"}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/appcode:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Read the code
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Replace it
      tags: [couchbase]
      requestBody:
        required: true
        content: {text/plain: {schema: {type: string}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/appcode/checksum:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Get the SHA-256 of the code, in hex
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/status:
    get:
      summary: Get every status
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {apps: {type: array, items: {$ref: "#/components/schemas/Status"}}, num_eventing_nodes: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/status/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Get one status
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {app: {$ref: "#/components/schemas/Status"}, num_eventing_nodes: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/list/functions:
    parameters:
      - $ref: "#/components/parameters/deployed"
      - $ref: "#/components/parameters/source_bucket"
      - $ref: "#/components/parameters/source_scope"
      - $ref: "#/components/parameters/source_collection"
      - $ref: "#/components/parameters/function_type"
      - $ref: "#/components/parameters/curl_binding"
    get:
      summary: List names
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {functions: {type: array, items: {type: string}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/list/functions/query:
    parameters:
      - $ref: "#/components/parameters/deployed"
      - $ref: "#/components/parameters/source_bucket"
      - $ref: "#/components/parameters/source_scope"
      - $ref: "#/components/parameters/source_collection"
      - $ref: "#/components/parameters/function_type"
      - $ref: "#/components/parameters/curl_binding"
    get:
      summary: List names
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {functions: {type: array, items: {type: string}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/config:
    parameters:
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Read the server config that applies to a scope
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/ServerConfig"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Merge settings into it
      tags: [couchbase]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ServerConfig"}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Drop a scope's own settings
      tags: [couchbase]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/stats:
    get:
      summary: Get all statistics
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Stats"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/stats/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Get one function's
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Stats"}}}}
        default: {$ref: "#/components/responses/Error"}
  /getExecutionStats:
    parameters:
      - $ref: "#/components/parameters/queryName"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Get execution_stats
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/ExecutionStats"}}}}
        default: {$ref: "#/components/responses/Error"}
  /getFailureStats:
    parameters:
      - $ref: "#/components/parameters/queryName"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Get failure_stats
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Counters"}}}}
        default: {$ref: "#/components/responses/Error"}
  /getLatencyStats:
    parameters:
      - $ref: "#/components/parameters/queryName"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Get a sample of the handlers' times, by microseconds
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Counters"}}}}
        default: {$ref: "#/components/responses/Error"}
  /resetStatsCounters:
    parameters:
      - {name: appName, in: query, required: true, schema: {type: string}}
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Start a function's statistics from 0
      tags: [couchbase]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /getAppLog:
    parameters:
      - $ref: "#/components/parameters/queryName"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
      - $ref: "#/components/parameters/size"
    get:
      summary: Read the end of all workers' log, newest line first
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /_prometheusMetrics:
    get:
      summary: Get Couchbase's metrics of the server
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /_prometheusMetricsHigh:
    get:
      summary: Get Couchbase's metrics of each function
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /pools:
    get:
      summary: Tell couchbase-cli that the cluster is set up
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /pools/default:
    get:
      summary: Tell it the release
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /pools/default/nodeServices:
    get:
      summary: Tell it the Eventing port
      tags: [couchbase]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/revise:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Save a definition if that needs no change of state, or only a restart
      tags: [millrace]
      parameters:
        - $ref: "#/components/parameters/restart"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Functions"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {outcome: {type: string, enum: [created, saved, unchanged, restarting, needs_pause, needs_undeploy]}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/history:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: List the versions, newest first
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Version"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/history/{version}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
      - {name: version, in: path, required: true, schema: {type: integer, minimum: 1}}
    get:
      summary: Read one version with its definition
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Version"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/rollback:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Save an earlier version if that needs no change of state, or only a restart
      tags: [millrace]
      parameters:
        - $ref: "#/components/parameters/restart"
        - {name: version, in: query, description: The default is the last good one, schema: {type: integer}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Version"}, {type: object, properties: {outcome: {type: string, enum: [saved, unchanged, restarting, needs_pause, needs_undeploy]}}}]}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/release:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Resume a held function from a boundary
      tags: [millrace]
      parameters:
        - {name: from, in: query, required: true, schema: {type: string, enum: [everything, now]}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/adopt:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Make the caller the owner of a function that is not running
      tags: [millrace]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/revert:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Give a paused function the definition, secrets and owner that it last ran with
      tags: [millrace]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/users:
    get:
      summary: List the stored users
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Account"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/users/{user}:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    post:
      summary: Add a user with a password and roles
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      summary: Replace a user's password, roles or both
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove a user
      tags: [millrace]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/me:
    get:
      summary: The caller's name and roles
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/me/password:
    post:
      summary: Change the caller's password
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [current, password], properties: {current: {type: string}, password: {type: string}}}}}
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/wait:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Wait until every change made so far is handled
      tags: [millrace]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/log:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Read the log, oldest line first
      tags: [millrace]
      parameters:
        - $ref: "#/components/parameters/size"
        - {name: follow, in: query, schema: {type: boolean}}
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/dead-letters:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: List dead letters
      description: >-
        Oldest first. letter is a letter's id, and id its document's key, with id_base64 if that is not UTF-8.
      tags: [millrace]
      parameters:
        - {name: key, in: query, schema: {type: string}}
        - {name: error, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/dead-letters/groups:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Count them by error
      tags: [millrace]
      parameters:
        - {name: key, in: query, schema: {type: string}}
        - {name: error, in: query, schema: {type: string}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/DeadLetterGroup"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/dead-letters/retry:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Run dead letters again
      description: >-
        Answers once all have run. gone counts those that were dropped, or run by another request, before their turn.
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterSelector"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {succeeded: {type: integer}, failed: {type: integer}, superseded: {type: integer}, gone: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/dead-letters/drop:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Drop dead letters
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterSelector"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {dropped: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/dead-letters/{letter}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
      - {name: letter, in: path, required: true, schema: {type: string}}
    get:
      summary: Read one, with its document
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetter"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/replay:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Begin a replay
      description: >-
        Answers at once. Reports lag by up to a second.
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ReplayRequest"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}}
        default: {$ref: "#/components/responses/Error"}
    get:
      summary: Report on the last one
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Cancel it
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/replay/dry-run:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: List what a replay would do
      description: >-
        The lines are any {"warning"}, each {"effect"}, {"totals"} twice a second and when complete,
        and then {"last": true}, with error if the run failed. An effect whose body was cut has size.
        The run ends when its caller goes away.
      tags: [millrace]
      parameters:
        - {name: limit, in: query, schema: {type: integer}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ReplayRequest"}}}
      responses:
        "200": {description: Success, content: {application/x-ndjson: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/try:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: List what one event would do, with any definition
      description: >-
        The answer also has event, and any stack, line, column and unlisted. The outcome is skipped if
        no handler is given such a document, and aborted if the process ended first.
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TrialRequest"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {outcome: {type: string, enum: [succeeded, failed, skipped, unhandled, aborted]}, error: {type: string}, effects: {type: array, items: {type: object}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/debug:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: Tell whether the debugger is on
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {enabled: {type: boolean}}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Debug one event, for as long as the answer is read
      description: >-
        The lines are {"session", "breakpoints"}, any {"waiting"}, {"event"}, each {"effect"}, {"paused"} and
        {"resumed"}, then {"result"} and {"last": true}, with error if the session ended early. {} keeps the
        connection alive. A pause has a reason and a stack, whose frames have function, line, column and scopes.
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TrialRequest"}}}
      responses:
        "200": {description: Success, content: {application/x-ndjson: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/debug/{session}:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
      - {name: session, in: path, required: true, schema: {type: string}}
    post:
      summary: Give the debugger a command
      description: >-
        Any api process takes it, from the user who began the session, while that user's roles are unchanged.
        breakpoints takes all of them, and answers with the lines that they have moved to: each goes to the
        first statement on or after its line. variables takes the ref of a scope or an object of this pause
        and an offset, and answers with up to 100 variables, each {"name", "type", "value", "ref"}, and how many
        more. It calls no getter. evaluate takes an expression and a frame, from 0, and answers with value or
        exception. The others answer {}.
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DebugCommand"}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/timers:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    get:
      summary: List the soonest timers
      description: >-
        total counts all that match.
      tags: [millrace]
      parameters:
        - {name: callback, in: query, schema: {type: string}}
        - {name: reference_prefix, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {total: {type: integer}, timers: {type: array, items: {$ref: "#/components/schemas/Timer"}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/timers/cancel:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Cancel timers
      description: >-
        The body has callback, reference or both, or else all. firing counts those that were too late to cancel.
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {callback: {type: string}, reference: {type: string}, all: {type: boolean}}}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {cancelled: {type: integer}, firing: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/keyspaces:
    get:
      summary: List keyspaces
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Keyspace"}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Create what is missing of one
      tags: [millrace]
      parameters:
        - $ref: "#/components/parameters/keyspace"
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/document:
    parameters:
      - $ref: "#/components/parameters/keyspace"
      - {name: key, in: query, required: true, schema: {type: string}}
    get:
      summary: Read a document
      tags: [millrace]
      responses:
        "200": {description: Success, content: {"*/*": {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Write it
      tags: [millrace]
      parameters:
        - {name: expiry, in: query, schema: {type: integer}}
      requestBody:
        required: true
        content: {"*/*": {schema: {type: string, format: binary}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {json: {type: boolean}}}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete it
      tags: [millrace]
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/session:
    get:
      summary: Say who is signed in, if anyone
      tags: [millrace]
      security: []
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Sign in, and set the console's cookie
      tags: [millrace]
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {user: {type: string}, password: {type: string}, token: {type: string}}}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Sign out
      tags: [millrace]
      security: []
      responses:
        "200": {$ref: "#/components/responses/Ack"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/overview:
    get:
      summary: Show every function at a glance
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/compile:
    post:
      summary: Compile a draft, and store nothing
      tags: [millrace]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, description: A definition, required: [appcode], properties: {appcode: {type: string}}}}}
      responses:
        "200":
          description: The first mistake, or none
          content:
            application/json:
              schema:
                type: object
                properties:
                  errors: {type: array, items: {type: object, properties: {description: {type: string}, line_number: {type: integer}, column_number: {type: integer}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/keys:
    get:
      summary: List a page of a keyspace's documents
      tags: [millrace]
      parameters:
        - $ref: "#/components/parameters/keyspace"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: after, in: query, description: The next of the page before, schema: {type: string}}
      responses:
        "200":
          description: Success
          content:
            application/json:
              schema:
                type: object
                properties:
                  next: {type: string}
                  keys:
                    type: array
                    items: {type: object, properties: {key: {type: string}, key_base64: {type: string}, size: {type: integer}, json: {type: boolean}, preview: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/documents:
    parameters:
      - $ref: "#/components/parameters/keyspace"
    get:
      summary: Dump a keyspace
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/x-ndjson: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Load documents
      tags: [millrace]
      requestBody:
        required: true
        content: {application/x-ndjson: {schema: {type: string}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {loaded: {type: integer}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/installation/backup:
    get:
      summary: Back up the installation, with its secrets
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/gzip: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/installation/restore:
    post:
      summary: Restore such a backup
      tags: [millrace]
      requestBody:
        required: true
        content: {application/gzip: {schema: {type: string, format: binary}}}
      responses:
        "200": {description: Success, content: {application/json: {schema: {type: object, properties: {taken: {type: string, format: date-time}, functions: {type: array, items: {type: object, properties: {name: {type: string}, state: {type: string}}}}, dead_letters: {type: integer}, warnings: {type: array, items: {type: string}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/storage:
    get:
      summary: Report what JetStream holds
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Storage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/health:
    get:
      summary: Check every part
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      summary: Get Prometheus metrics
      tags: [millrace]
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/functions/{name}/test:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/bucket"
      - $ref: "#/components/parameters/scope"
    post:
      summary: Run cases offline against a stored function
      tags: [millrace]
      requestBody:
        content: {application/json: {schema: {type: object, required: [cases], properties: {cases: {type: array, items: {type: object}}}}}}
      responses:
        "200": {description: Each case's result, content: {application/json: {schema: {type: array, items: {type: object}}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/test:
    post:
      summary: Run cases offline against a definition
      tags: [millrace]
      requestBody:
        content: {application/json: {schema: {type: object, required: [cases], properties: {function: {$ref: "#/components/schemas/Function"}, cases: {type: array, items: {type: object}}}}}}
      responses:
        "200": {description: Each case's result, content: {application/json: {schema: {type: array, items: {type: object}}}}}
        default: {$ref: "#/components/responses/Error"}
  /mcp:
    post:
      summary: Send a message of the Model Context Protocol
      tags: [millrace]
      requestBody:
        content: {application/json: {schema: {type: object}}}
      responses:
        "200": {description: The JSON-RPC answer, content: {application/json: {schema: {type: object}}}}
        "202": {description: A notification was accepted}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      summary: Get this document
      tags: [millrace]
      responses:
        "200": {description: Success, content: {application/yaml: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      summary: Answer while the process is alive
      tags: [millrace]
      security: []
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
    head:
      summary: Answer while the process is alive
      tags: [millrace]
      security: []
      responses:
        "200": {description: Success}
  /readyz:
    get:
      summary: Answer 200, or 503 while something is stalled
      tags: [millrace]
      security: []
      responses:
        "200": {description: Success, content: {text/plain: {schema: {type: string}}}}
        "503": {description: Not ready}
    head:
      summary: Answer 200, or 503 while something is stalled
      tags: [millrace]
      security: []
      responses:
        "200": {description: Success}
        "503": {description: Not ready}

components:
  securitySchemes:
    password: {type: http, scheme: basic}
  parameters:
    name: {name: name, in: path, required: true, schema: {type: string}}
    restart: {name: restart, in: query, description: Lets the server pause and resume a deployed function, schema: {type: boolean}}
    queryName: {name: name, in: query, required: true, schema: {type: string}}
    bucket: {name: bucket, in: query, description: Of the function scope, schema: {type: string}}
    scope: {name: scope, in: query, description: Of the function scope, schema: {type: string}}
    keyspace: {name: keyspace, in: query, required: true, description: BUCKET or BUCKET.SCOPE.COLLECTION, schema: {type: string}}
    size: {name: size, in: query, description: In bytes, schema: {type: integer, default: 40960}}
    deployed: {name: deployed, in: query, schema: {type: boolean}}
    source_bucket: {name: source_bucket, in: query, schema: {type: string}}
    source_scope: {name: source_scope, in: query, schema: {type: string}}
    source_collection: {name: source_collection, in: query, schema: {type: string}}
    function_type: {name: function_type, in: query, schema: {type: string, enum: [sbm, notsbm]}}
    curl_binding: {name: curl_binding, in: query, schema: {type: boolean}}
  responses:
    Ack: {description: Success, content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}}
    Error: {description: A refusal, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
  schemas:
    Account:
      type: object
      description: A user. See security.md.
      properties:
        name: {type: string, readOnly: true}
        password: {type: string, writeOnly: true}
        roles: {type: array, items: {type: string, example: "data_reader[shop:orders]"}}
    TrialRequest:
      type: object
      description: Has one of key, letter and next. function defaults to the saved one. See testing.md.
      properties:
        function: {$ref: "#/components/schemas/Function"}
        key: {type: string}
        keyspace: {type: string, description: The document's collection if the source has wildcards}
        event: {type: string, enum: [update, delete, expiry], default: update}
        document: {description: Any JSON value to run in place of the stored document}
        letter: {type: string, description: A dead letter's id}
        next: {type: boolean, description: Catch the next change whose key starts with key_prefix}
        key_prefix: {type: string}
        breakpoints: {type: array, items: {type: integer}}
        stop_at_start: {type: boolean}
    DebugCommand:
      type: object
      required: [command]
      properties:
        command: {type: string, enum: [continue, step_over, step_into, step_out, pause, stop, breakpoints, variables, evaluate]}
        breakpoints: {type: array, items: {type: integer}}
        ref: {type: integer}
        offset: {type: integer}
        frame: {type: integer}
        expression: {type: string}
    Version:
      type: object
      properties:
        version: {type: integer}
        time: {type: string, format: date-time}
        current: {type: boolean}
        failed: {type: boolean}
        changed: {type: array, items: {type: string}}
        function: {$ref: "#/components/schemas/Function"}
    Session:
      type: object
      properties:
        user: {type: string, nullable: true}
        roles: {type: array, items: {type: string}}
    Overview:
      type: object
      description: A figure that is not known is absent
      properties:
        time_ms: {type: integer, format: int64}
        outage: {type: boolean}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        services: {type: object, additionalProperties: {type: integer}}
        functions:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              function_scope: {$ref: "#/components/schemas/FunctionScope"}
              description: {type: string}
              state: {type: string}
              source: {type: string}
              held: {type: boolean}
              missing_secrets: {type: array, items: {type: string}}
              may_inspect: {type: boolean}
              deployment: {type: string, description: The counters start over when this changes}
              counters: {type: object, properties: {succeeded: {type: integer}, failed: {type: integer}, timers_fired: {type: integer}, timers_failed: {type: integer}}}
              backlog: {type: integer}
              lag_ms: {type: integer}
              dead_letters: {type: integer}
              pending_timers: {type: integer}
              backfill: {type: object, properties: {lanes: {type: integer}, fraction: {type: number}}}
              replaying: {type: boolean}
              replayed: {type: boolean, description: The route of its replay has a report}
              lanes: {type: integer}
              workers: {type: array, items: {type: object, properties: {consumer: {type: string}, pid: {type: integer}, lanes: {type: array, items: {type: integer}}, limited: {type: boolean}}}}
              findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
    Functions:
      oneOf:
        - {$ref: "#/components/schemas/Function"}
        - {type: array, items: {$ref: "#/components/schemas/Function"}}
    Function:
      type: object
      description: A definition, as Couchbase exports it. See functions.md.
      required: [appname, appcode, depcfg]
      properties:
        appname: {type: string}
        appcode: {type: string}
        function_scope: {$ref: "#/components/schemas/FunctionScope"}
        depcfg: {$ref: "#/components/schemas/Depcfg"}
        settings: {$ref: "#/components/schemas/Settings"}
        enforce_schema: {type: boolean}
        version: {type: string}
        handleruuid: {type: integer, format: int64}
        function_instance_id: {type: string}
    FunctionScope:
      type: object
      properties:
        bucket: {type: string}
        scope: {type: string}
    Depcfg:
      type: object
      required: [source_bucket, metadata_bucket]
      properties:
        source_bucket: {type: string}
        source_scope: {type: string}
        source_collection: {type: string}
        metadata_bucket: {type: string}
        metadata_scope: {type: string}
        metadata_collection: {type: string}
        buckets: {type: array, nullable: true, items: {$ref: "#/components/schemas/BucketBinding"}}
        curl: {type: array, nullable: true, items: {$ref: "#/components/schemas/URLBinding"}}
        constants: {type: array, nullable: true, items: {$ref: "#/components/schemas/Constant"}}
    BucketBinding:
      type: object
      required: [alias, bucket_name]
      properties:
        alias: {type: string}
        bucket_name: {type: string}
        scope_name: {type: string}
        collection_name: {type: string}
        access: {type: string, enum: [r, rw]}
    URLBinding:
      type: object
      description: Reads show each secret as *****, and saving that keeps the stored one.
      required: [value, hostname]
      properties:
        value: {type: string}
        hostname: {type: string}
        auth_type: {type: string, enum: [no-auth, basic, bearer, digest]}
        username: {type: string}
        password: {type: string}
        bearer_key: {type: string}
        allow_cookies: {type: boolean}
        validate_ssl_certificate: {type: boolean}
    Constant:
      type: object
      required: [value, literal]
      properties:
        value: {type: string}
        literal: {type: string}
    Settings:
      type: object
      description: functions.md lists the rest. Unknown keys are kept.
      additionalProperties: true
      properties:
        deployment_status: {type: boolean}
        processing_status: {type: boolean}
        dcp_stream_boundary: {type: string, enum: [everything, from_now]}
    ServerConfig:
      type: object
      additionalProperties: true
      properties:
        enable_curl: {type: boolean}
        disable_curl_binding: {type: boolean}
        allow_interbucket_recursion: {type: boolean}
        function_size: {type: integer}
        cursor_limit: {type: integer}
    Result:
      type: object
      description: Code 0 is success. Otherwise info is the description of the error.
      required: [code, info]
      properties:
        code: {type: integer}
        info: {}
        warning_info: {type: object, properties: {status: {type: string}, warnings: {type: array, items: {type: string}}}}
    Error:
      type: object
      description: rest.md lists the codes. The description is text, except for code 27 and an import in which every item failed.
      required: [name, code, description]
      properties:
        name: {type: string}
        code: {type: integer}
        description: {}
    Status:
      type: object
      properties:
        name: {type: string}
        composite_status: {type: string, enum: [undeployed, deploying, deployed, pausing, paused, undeploying]}
        function_scope: {$ref: "#/components/schemas/FunctionScope"}
        deployment_status: {type: boolean}
        processing_status: {type: boolean}
        num_deployed_nodes: {type: integer}
        num_bootstrapping_nodes: {type: integer}
        redeploy_required: {type: boolean}
        source: {type: string}
        held: {type: boolean}
        problem: {type: string}
        reverted: {type: string}
        owner: {type: string}
        missing_secrets: {type: array, items: {type: string}}
        predecessor: {type: object, properties: {handleruuid: {type: integer, format: int64}, function_instance_id: {type: string}}}
        rearm: {$ref: "#/components/schemas/Rearm"}
    Rearm:
      type: object
      description: percent, documents, failed, armed, past_due and missed, of the pass that rearms timers.
      additionalProperties: {type: integer, format: int64}
      properties:
        done: {type: boolean}
    Counters:
      type: object
      additionalProperties: {type: integer, format: int64}
    ExecutionStats:
      type: object
      additionalProperties: {type: integer, format: int64}
      properties:
        curl: {$ref: "#/components/schemas/Counters"}
    Stats:
      type: object
      properties:
        function_name: {type: string}
        function_id: {type: integer, format: int64}
        function_scope: {$ref: "#/components/schemas/FunctionScope"}
        dcp_feed_boundary: {type: string}
        events_remaining: {type: object, properties: {dcp_backlog: {type: integer}}}
        execution_stats: {$ref: "#/components/schemas/ExecutionStats"}
        failure_stats: {$ref: "#/components/schemas/Counters"}
        event_processing_stats: {$ref: "#/components/schemas/Counters"}
        worker_pids: {$ref: "#/components/schemas/Counters"}
        composite_status: {type: string, enum: [undeployed, deploying, deployed, pausing, paused, undeploying]}
        limited_by_concurrency: {type: boolean}
        problems: {type: array, items: {type: string}}
        warnings: {type: array, items: {type: string}}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        dead_letters_waiting: {type: integer}
        timers: {type: object, properties: {pending: {type: integer}, lateness_ms: {$ref: "#/components/schemas/Counters"}}}
        replay_from: {type: string, format: date-time}
        rearm: {$ref: "#/components/schemas/Rearm"}
        latency_percentile_stats: {$ref: "#/components/schemas/Counters"}
        latency_stats: {$ref: "#/components/schemas/Counters"}
        curl_latency_stats: {$ref: "#/components/schemas/Counters"}
    DeadLetter:
      type: object
      description: Only a letter that is read by its id has cas and the document.
      properties:
        letter: {type: string}
        group: {type: string}
        time: {type: string, format: date-time}
        keyspace: {type: string}
        id: {type: string}
        id_base64: {type: string}
        event: {type: string}
        error: {type: string}
        stack: {type: string}
        line: {type: integer}
        column: {type: integer}
        source_line: {type: string}
        attempts: {type: integer}
        superseded: {type: boolean}
        cas: {type: string}
        document: {}
        document_base64: {type: string}
    DeadLetterGroup:
      type: object
      properties:
        group: {type: string}
        count: {type: integer}
        superseded: {type: integer}
        first: {type: string, format: date-time}
        last: {type: string, format: date-time}
        error: {type: string}
        stack: {type: string}
        line: {type: integer}
        column: {type: integer}
        source_line: {type: string}
    DeadLetterSelector:
      type: object
      description: Has all, or else fields that narrow each other. letters has ids, and error is a group. Only a retry takes force.
      properties:
        letters: {type: array, items: {type: string}}
        key: {type: string}
        key_base64: {type: string}
        error: {type: string}
        superseded: {type: boolean}
        all: {type: boolean}
        force: {type: boolean}
    ReplayRequest:
      type: object
      description: A time is RFC 3339, a duration ago such as 90m, or start.
      properties:
        since: {type: string}
        until: {type: string}
        catch_up: {type: boolean}
        key_prefix: {type: string}
        no_curl: {type: boolean}
    Replay:
      type: object
      description: It also has the request and the counts. See replay.md.
      additionalProperties: true
      properties:
        state: {type: string, enum: [running, cancelling, paused, done, cancelled, incomplete]}
        percent: {type: integer}
        error: {type: string}
        warning: {type: string}
    Timer:
      type: object
      properties:
        callback: {type: string}
        reference: {type: string}
        due: {type: string}
        due_ms: {type: integer, format: int64}
        state: {type: string, enum: [pending, overdue, firing, retrying]}
        failures: {type: integer}
        context: {}
    Keyspace:
      type: object
      properties:
        keyspace: {type: string}
        bucket: {type: string}
        scope: {type: string}
        collection: {type: string}
        table: {type: boolean, description: Present and true on PostgreSQL}
    Health:
      type: object
      properties:
        checks: {type: array, items: {type: object, properties: {subject: {type: string}, ok: {type: boolean}}}}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
    Finding:
      type: object
      properties:
        severity: {type: string, enum: [stalled, failed, warning]}
        function: {type: string}
        lanes: {type: array, items: {type: integer}}
        cause: {type: string}
        advice: {type: string}
    Storage:
      type: object
      description: Sizes are in bytes. See operations.md.
      properties:
        bytes: {type: integer}
        other_bytes: {type: integer, description: The part of bytes that is definitions and positions.}
        budget: {type: integer}
        max_log_size: {type: integer}
        replay_window_seconds: {type: number}
        disk: {type: object, description: "On an external NATS, dir is empty and the rest is the account's limit, or 0.", properties: {dir: {type: string}, size: {type: integer}, free: {type: integer}}}
        logs: {type: array, items: {type: object, properties: {source: {type: string}, functions: {type: array, items: {type: string}}, bytes: {type: integer}, replay_from: {type: string, format: date-time}}}}
        functions: {type: array, items: {type: object, properties: {name: {type: string}, queue_bytes: {type: integer}, log_bytes: {type: integer}, dead_letter_bytes: {type: integer}}}}
        problems: {type: array, description: What has stopped work., items: {type: string}}
        warnings: {type: array, items: {type: string}}
