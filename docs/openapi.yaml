openapi: 3.1.0
info:
  title: The server in a sandboxctl sandbox
  version: "1"
  description: |
    `sandboxctl inspect NAME --json` gives `endpoint` and `token`. A command that fails or times out is a
    200 whose result says so. A client that closes its connection cancels its command. Unknown fields and
    parameters are refused. A field that is null counts as left out, except `timeout_ms`.
    reference/http-api.md has examples and the streaming protocol, and reference/limits.md the limits.
security:
  - token: []
paths:
  /v1/health:
    get:
      summary: Whether the sandbox takes commands yet
      responses:
        "200":
          description: The server's state
          content:
            application/json:
              schema:
                type: object
                required: [status, protocol, workdir]
                properties:
                  status: {enum: [starting, ready]}
                  protocol: {type: integer}
                  workdir: {type: string, description: Where commands start. Empty until ready.}
                  distribution:
                    type: object
                    description: What the image's os-release file says. The values are empty if it has none.
                    properties:
                      id: {type: string}
                      version: {type: string}
                      like: {type: array, items: {type: string}}
                  needs_lease: {type: boolean, description: The server ends unless its owner holds a lease.}
                  awaits_network_rules:
                    type: boolean
                    description: The server is not ready, since the rules of the `public` network are not in place.
                  expired: {type: boolean, description: The ttl or the idle timeout has passed.}
                  revision: {type: integer, description: Counts the additions to this protocol. Older servers leave it out.}
                  paused: {type: boolean}
                  ttl_left_ms: {type: [integer, "null"], description: Null if the sandbox has no ttl.}
                  last_process_id: {type: integer, description: The number of the latest background process.}
                  changed_files: {type: boolean, description: Root has changed the server's own files.}
                  actions:
                    type: integer
                    description: >-
                      How many commands, process starts, pieces of input, and writes and removals of files or trees
                      callers have asked for since the server started. Older servers leave it out.
                  closed_folders:
                    type: array
                    items: {type: string}
                    description: Folders on the image's PATH that the agent cannot enter, and a working folder that it cannot write.
                  foreign_mounts:
                    description: Mount points at which the engine put other files than the host meant.
                    type: array
                    items: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/shell:
    post:
      summary: Run a line in a persistent bash, as the agent
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [command]
              additionalProperties: false
              properties:
                command: {$ref: "#/components/schemas/Text"}
                session:
                  description: Made on first use. The default is `default`.
                  anyOf: [{$ref: "#/components/schemas/Name"}, {type: "null"}]
                timeout_ms: {$ref: "#/components/schemas/Timeout"}
                sensitive: {$ref: "#/components/schemas/Sensitive"}
                stdin: {$ref: "#/components/schemas/Stdin"}
                stdin_base64: {$ref: "#/components/schemas/StdinBase64"}
                max_output: {$ref: "#/components/schemas/MaxOutput"}
            example: {command: cd /tmp && pwd}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        default: {$ref: "#/components/responses/Error"}
  /v1/settings:
    get:
      summary: The sandbox's variables and init lines
      responses:
        "200":
          description: What was last set
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Settings"}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Replace them, for programs and shells that start from now on
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Settings"}
      responses:
        "204": {description: Set}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions:
    get:
      summary: List the sessions
      responses:
        "200":
          description: Sorted by name
          content:
            application/json:
              schema:
                type: object
                required: [sessions]
                properties:
                  sessions:
                    type: array
                    items: {type: object, required: [name], properties: {name: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{name}/state:
    parameters:
      - {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    get:
      summary: Read a session's saved state
      responses:
        "200":
          description: A script that the agent has written. Empty before the first command.
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Close a session, and have its next shell load this state
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Error"}

  /v1/sessions/{name}:
    delete:
      summary: End a session's shell, cancel its commands and forget its state
      parameters:
        - {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
      responses:
        "204": {description: The session is gone or never was}
        default: {$ref: "#/components/responses/Error"}
  /v1/exec:
    post:
      summary: Run a program, with no shell and no state
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [argv]
              additionalProperties: false
              properties:
                argv: {$ref: "#/components/schemas/Argv"}
                user: {$ref: "#/components/schemas/User"}
                cwd: {$ref: "#/components/schemas/Cwd"}
                env: {$ref: "#/components/schemas/Env"}
                timeout_ms: {$ref: "#/components/schemas/Timeout"}
                sensitive: {$ref: "#/components/schemas/Sensitive"}
                stdin: {$ref: "#/components/schemas/Stdin"}
                stdin_base64: {$ref: "#/components/schemas/StdinBase64"}
                max_output: {$ref: "#/components/schemas/MaxOutput"}
            example: {argv: [id, -u], user: root}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        default: {$ref: "#/components/responses/Error"}
  /v1/channel:
    get:
      summary: Switch to the frames that stream commands, as reference/http-api.md describes
      parameters:
        - name: Upgrade
          in: header
          description: Must be `sandboxctl.v1`. Without that the reply is 409.
          schema: {type: string}
      responses:
        "101": {description: Frames follow}
        default: {$ref: "#/components/responses/Error"}
  /v1/claim:
    post:
      summary: Take a sandbox that waits in a pool, and give it its owner and its time limits
      description: >-
        It works once. Until then such a sandbox refuses all use with 409, and any other sandbox refuses this.
        A duration of 0 is none.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                door: {type: string, description: The identity of the folder that holds the owner's FIFO}
                first_lease_ms: {$ref: "#/components/schemas/Lifespan"}
                next_lease_ms: {$ref: "#/components/schemas/Lifespan"}
                ttl_ms: {$ref: "#/components/schemas/Lifespan"}
                idle_timeout_ms: {$ref: "#/components/schemas/Lifespan"}
                stays_for_work: {type: boolean, description: A time limit ends the commands but not the container}
      responses:
        "200": {description: Taken. The body is that of `/v1/health`.}
        default: {$ref: "#/components/responses/Error"}
  /v1/successor:
    post:
      summary: End a builder's processes, and put the sandbox's own server in its place
      description: >-
        On Kubernetes a pod that installs something starts with a builder, which closes the connection without a
        reply. Any other server refuses this with 409.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, description: The next server's configuration}
      responses:
        default: {$ref: "#/components/responses/Error"}
  /v1/lease:
    get:
      summary: Show that the owner lives, for as long as the connection is open
      parameters:
        - name: Upgrade
          in: header
          description: Must be `sandboxctl-lease`. Without that the reply is 409.
          schema: {type: string}
      responses:
        "101": {description: No bytes follow}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Let the sandbox go on with no lease
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /v1/freeze:
    get:
      summary: Hold every process still, for as long as the connection is open
      description: >-
        File and tree calls work meanwhile, and commands wait. The reply is 429 if a process has not stopped in 20 s.
        Older servers answer 404.
      parameters:
        - name: Upgrade
          in: header
          description: Must be `sandboxctl-freeze`. Without that the reply is 409.
          schema: {type: string}
      responses:
        "101": {description: Every thread has stopped. No bytes follow.}
        default: {$ref: "#/components/responses/Error"}
  /v1/pause:
    post:
      summary: Stop every process and the clocks of the time limits, and refuse new commands
      responses:
        "204": {description: Every thread has stopped.}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: End a pause
      responses:
        "204": {description: The processes go on.}
        default: {$ref: "#/components/responses/Error"}
  /v1/ttl:
    put:
      summary: Set the time that the ttl has left, and take commands again after a time limit
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                left_ms:
                  description: Without it the ttl starts anew. A sandbox with no ttl has no use for it.
                  anyOf: [{$ref: "#/components/schemas/Lifespan"}, {type: "null"}]
      responses:
        "204": {description: It is set.}
        default: {$ref: "#/components/responses/Error"}
  /v1/group:
    put:
      summary: Give the container the names of a group's other services, and make it end with its leader
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                hosts:
                  description: Lines for /etc/hosts, in place of those of an earlier call
                  type: [array, "null"]
                  items: {type: string, pattern: "^[^\\n]*$"}
                address:
                  description: The container's host name moves to this address.
                  type: [string, "null"]
                  pattern: "^[^\\n]*$"
                role: {enum: [none, leader, follower, null]}
      responses:
        "204": {description: It is done.}
        default: {$ref: "#/components/responses/Error"}
  /v1/activity:
    get:
      summary: Tell whether a service's command has done starting
      responses:
        "200":
          description: The signs of that
          content:
            application/json:
              schema:
                type: object
                required: [listening, busy]
                properties:
                  listening: {type: boolean, description: A TCP port is open to other hosts.}
                  busy: {type: boolean, description: "A thread is running, or waits for the disk."}
        default: {$ref: "#/components/responses/Error"}
  /v1/guard:
    put:
      summary: Lead programs to the gateway, and confine the agent. It works once.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [files]
              properties:
                env: {$ref: "#/components/schemas/Env"}
                files:
                  description: By name, for /opt/sandboxctl/gateway.
                  type: object
                  propertyNames: {$ref: "#/components/schemas/Name"}
                  additionalProperties: {type: string}
                confinement:
                  description: What Landlock leaves to the agent.
                  type: [object, "null"]
                  properties:
                    strict: {type: [boolean, "null"]}
                    read_only: {type: [array, "null"], items: {type: string}}
                    read_write: {type: [array, "null"], items: {type: string}}
      responses:
        "200":
          description: What is enforced
          content:
            application/json:
              schema:
                type: object
                required: [landlock_abi, shortfalls]
                properties:
                  landlock_abi: {type: integer, description: Zero if Landlock was not applied.}
                  shortfalls: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/gateway/news:
    get:
      summary: Hear of each command, and of each client of the proxy's port
      parameters: [$ref: "#/components/parameters/GatewayUpgrade"]
      responses:
        "101":
          description: >-
            Once the caller has sent a newline: an empty line, and then lines of JSON. Each has a `command`; or the
            number of a `client` that waits, with the `to` that it dialled, which is empty for the proxy's port; or
            a `client` and the `bytes` after which it half-closed; or a name to `lookup`. The caller answers a lookup
            with a line such as `{"name": "a.example", "ports": [{"port": 443}]}`, and with no ports to deny it.
        default: {$ref: "#/components/responses/Error"}
  /v1/gateway/client:
    get:
      summary: Take a client that waits
      parameters:
        - $ref: "#/components/parameters/GatewayUpgrade"
        - {name: number, in: query, description: By default it is the one that has waited longest., schema: {type: string}}
      responses:
        "101": {description: "Once the caller has sent a byte, the client's bytes follow in both directions"}
        default: {$ref: "#/components/responses/Error"}
  /v1/processes:
    get:
      summary: List the background processes
      responses:
        "200":
          description: Those that run, and those that have ended and are not removed yet
          content:
            application/json:
              schema:
                type: object
                required: [processes]
                properties:
                  processes: {type: array, items: {$ref: "#/components/schemas/Process"}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Kill every process of the sandbox, close every session, and end any pause
      responses:
        "204": {description: No process runs any more.}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Start a background process
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [argv]
              additionalProperties: false
              properties:
                argv: {$ref: "#/components/schemas/Argv"}
                user: {$ref: "#/components/schemas/User"}
                cwd: {$ref: "#/components/schemas/Cwd"}
                env: {$ref: "#/components/schemas/Env"}
                timeout_ms: {$ref: "#/components/schemas/Timeout"}
                sensitive: {$ref: "#/components/schemas/Sensitive"}
                log_output: {type: [boolean, "null"], description: Also copy its output to the container's log.}
                terminal:
                  description: Gives it a pseudo-terminal, whose output is all stdout.
                  type: [object, "null"]
                  required: [rows, columns]
                  additionalProperties: false
                  properties:
                    rows: {$ref: "#/components/schemas/Cells"}
                    columns: {$ref: "#/components/schemas/Cells"}
                    type:
                      description: Its TERM. The default is `xterm`.
                      anyOf: [{$ref: "#/components/schemas/Text"}, {type: "null"}]
            example: {argv: [echo, hello]}
      responses:
        "200": {$ref: "#/components/responses/Process"}
        default: {$ref: "#/components/responses/Error"}
  /v1/processes/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: Describe a process, after waiting for it to end
      parameters: [{$ref: "#/components/parameters/Wait"}]
      responses:
        "200": {$ref: "#/components/responses/Process"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Stop a process and all that it started, and forget it
      responses:
        "204": {description: It is gone}
        default: {$ref: "#/components/responses/Error"}
  /v1/processes/{id}/output:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: Read a process's output from an offset, after waiting for some
      parameters:
        - {name: stream, in: query, schema: {enum: [stdout, stderr], default: stdout}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 9223372036854775807, default: 0}}
        - $ref: "#/components/parameters/Wait"
      responses:
        "200":
          description: What there is
          content:
            application/json:
              schema:
                type: object
                required: [data, offset, next_offset, finished]
                properties:
                  data: {type: string}
                  data_base64: {$ref: "#/components/schemas/Exact"}
                  offset: {type: integer, description: Beyond the one asked for if older bytes were dropped.}
                  next_offset: {type: integer}
                  finished: {type: boolean, description: The process has ended and nothing follows.}
        default: {$ref: "#/components/responses/Error"}
  /v1/processes/{id}/input:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Write to a process's stdin
      parameters:
        - {name: close, in: query, description: Then send end of file., schema: {type: boolean}}
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "204": {description: All of it is in the process's stdin}
        default: {$ref: "#/components/responses/Error"}
  /v1/processes/{id}/signal:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Signal a process's group, or its terminal's foreground group
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [signal]
              additionalProperties: false
              properties:
                signal: {type: integer, minimum: 1, maximum: 64}
      responses:
        "204": {description: Sent unless the process had ended}
        default: {$ref: "#/components/responses/Error"}
  /v1/processes/{id}/resize:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Resize a process's terminal
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [rows, columns]
              additionalProperties: false
              properties:
                rows: {$ref: "#/components/schemas/Cells"}
                columns: {$ref: "#/components/schemas/Cells"}
      responses:
        "204": {description: Resized if it has a terminal}
        default: {$ref: "#/components/responses/Error"}
  /v1/files:
    parameters:
      - $ref: "#/components/parameters/Path"
      - $ref: "#/components/parameters/User"
      - $ref: "#/components/parameters/TrustLinks"
    get:
      summary: Read a regular file
      responses:
        "200":
          description: Its content. If reading fails part-way, the connection breaks before the last chunk.
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Error"}
    put:
      summary: Replace a file atomically, making its parents
      parameters:
        - name: mode
          in: query
          description: In decimal, so 0755 is 493. By default a file keeps its mode, and a new one gets 0644.
          schema: {type: integer, minimum: 0, maximum: 4095}
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "204": {description: Written}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove a file, a link or a folder
      parameters:
        - {name: recursive, in: query, schema: {type: boolean}}
      responses:
        "204": {description: Removed}
        default: {$ref: "#/components/responses/Error"}
  /v1/files/stat:
    get:
      summary: Describe a path, without following a last link
      parameters:
        - $ref: "#/components/parameters/Path"
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/TrustLinks"
      responses:
        "200":
          description: What is there
          content:
            application/json:
              schema: {$ref: "#/components/schemas/File"}
        default: {$ref: "#/components/responses/Error"}
  /v1/files/list:
    get:
      summary: List a folder
      parameters:
        - $ref: "#/components/parameters/Path"
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/TrustLinks"
      responses:
        "200":
          description: Its entries, sorted by name, each on a line of its own
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/File"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/disk:
    get:
      summary: Measure what the engine's own count of a container's files leaves out
      parameters:
        - {name: paths, in: query, description: "Mounts, with `:` between them. Each is measured without those below it.", schema: {type: string, pattern: "^[^\\x00]*$"}}
      responses:
        "200":
          description: "`bytes` is what those hold, with the files that were deleted and are still open. `whole_disk` is what anyone uses of the disk under `/`."
          content:
            application/json:
              schema: {type: object, required: [bytes, whole_disk], properties: {bytes: {type: integer}, whole_disk: {type: integer}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tree:
    parameters: [{$ref: "#/components/parameters/Path"}]
    get:
      summary: Read a file or a whole folder as root, as the tree stream that reference/http-api.md describes
      parameters: &tree_read
        - {name: listing, in: query, description: Leave out the files' content., schema: {type: boolean}}
        - {name: follow_link, in: query, description: Follow a link at `path` itself., schema: {type: boolean}}
        - {name: layer, in: query, description: Read it as an overlay's upper layer., schema: {type: boolean}}
        - {name: one_mount, in: query, description: Leave out what is mounted below it., schema: {type: boolean}}
      responses: &tree_reply
        "200":
          description: A tree stream
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: The same, of only the relative paths in the body, which NUL separates
      parameters: *tree_read
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses: *tree_reply
    put:
      summary: Write a tree stream at `path`, for the agent. A malformed one is a 409.
      parameters:
        - name: name
          in: query
          description: If `path` is a folder, the name in it to write. Without this the two folders are merged.
          schema: {type: string, pattern: '^[^\x00/]*$', not: {const: ".."}}
        - {name: mirror, in: query, description: Also make parents and replay a layer's deletions., schema: {type: boolean}}
        - {name: keep_owners, in: query, description: With `mirror`; keep the stream's owners., schema: {type: boolean}}
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "204": {description: Written}
        default: {$ref: "#/components/responses/Error"}

  /:
    post:
      summary: Run a line in the default session, in the format of Microbots' server
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [message]
              properties:
                message: {$ref: "#/components/schemas/Text"}
      responses:
        "200":
          description: The result. After 300 s the command is stopped, with code 124.
          content:
            application/json:
              schema:
                type: object
                required: [status, output]
                properties:
                  status: {const: success}
                  output:
                    type: object
                    required: [stdout, stderr, return_code]
                    properties:
                      stdout: {type: string}
                      stderr: {type: string}
                      return_code: {type: integer}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    GatewayUpgrade:
      name: Upgrade
      in: header
      description: Must be `sandboxctl-gateway`. Without that the reply is 409.
      schema: {type: string}
    Id: {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
    Wait: {name: wait_ms, in: query, schema: {type: integer, minimum: 0, maximum: 30000, default: 0}}
    Path:
      name: path
      in: query
      required: true
      description: Any bytes but NUL. A relative one counts from the working folder.
      schema: {type: string, minLength: 1, pattern: '^[^\x00]*$'}
      example: /tmp/notes.txt
    User:
      name: user
      in: query
      description: Whose rights the call has. The default is the agent.
      schema: {$ref: "#/components/schemas/Text"}
      example: agent
    TrustLinks:
      name: trust_links
      in: query
      description: Follows the agent's links also for another user, so that the agent can steer the call.
      schema: {type: boolean}
  requestBodies:
    Bytes:
      content:
        application/octet-stream:
          schema: {type: string, format: binary}
  responses:
    Result:
      description: What became of the command
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Fate"
              - type: object
                required: [stdout, stderr]
                properties:
                  stdout: {type: string}
                  stderr: {type: string}
                  stdout_base64: {$ref: "#/components/schemas/Exact"}
                  stderr_base64: {$ref: "#/components/schemas/Exact"}
                  stdout_gap: {$ref: "#/components/schemas/Gap"}
                  stderr_gap: {$ref: "#/components/schemas/Gap"}
    Process:
      description: The process
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Process"}
    Error:
      description: |
        400 `invalid_argument`; 401 `unauthorized`; 403 `permission_denied`; 404 `not_found`, `no_such_process`
        or `unknown_user`; 405 for a wrong method; 413 `limit_exceeded`; 429 `resource_exhausted`;
        500 `internal`; 507 `no_space`; and 409 for the rest, such as `is_a_directory`, `not_a_directory`,
        `not_empty`, `io_error`, `init_failed` and `unsupported`.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message, hint]
                properties:
                  code: {type: string}
                  message: {type: string}
                  hint: {type: string}
  schemas:
    Lifespan: {type: integer, minimum: 0, maximum: 1000000000000}
    Text: {type: string, pattern: '^[^\x00]*$'}
    Name: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$'}
    Cells: {type: integer, minimum: 0, maximum: 65535}
    Argv: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Text"}}
    User:
      description: A name, a uid or `user:group`. The default is the agent.
      anyOf: [{$ref: "#/components/schemas/Text"}, {type: "null"}]
    Cwd:
      description: A relative one counts from the working folder.
      anyOf: [{$ref: "#/components/schemas/Text"}, {type: "null"}]
    Env:
      type: [object, "null"]
      propertyNames: {pattern: '^[^\x00=]+$'}
      additionalProperties: {$ref: "#/components/schemas/Text"}
    Settings:
      type: object
      additionalProperties: false
      properties:
        env: {$ref: "#/components/schemas/Env"}
        init: {type: [array, "null"], items: {$ref: "#/components/schemas/Text"}}
    Timeout:
      description: Null is no limit. Left out, it is 300 s, or no limit for a background process.
      type: [integer, "null"]
      minimum: 1
      maximum: 31536000000
    Sensitive: {type: [boolean, "null"], description: Keeps the command's text out of the logs.}
    Stdin: {type: [string, "null"]}
    StdinBase64:
      description: In place of `stdin`.
      type: [string, "null"]
      pattern: '^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$'
    MaxOutput:
      description: The most that is kept of each stream, half from its start and half from its end.
      type: [integer, "null"]
      minimum: 0
      maximum: 16777216
    Exact:
      description: The exact bytes, in base64. Present only when they are not UTF-8, and the text has U+FFFD for some.
      type: string
    Gap:
      description: What was dropped from the middle of a stream. Present only when that stream is truncated.
      type: object
      required: [offset, size]
      properties:
        offset: {type: integer, description: How many of the bytes that were kept come before it.}
        size: {type: integer, description: How many bytes were dropped.}
    Fate:
      type: object
      required: [outcome, exit_code, truncated, shell_restarted, out_of_memory, duration_ms]
      properties:
        outcome: {enum: [exited, signaled, timed_out, cancelled]}
        exit_code: {type: integer, description: Its own; 128+n after a signal; 124 if timed out; 130 if cancelled.}
        truncated: {type: boolean}
        shell_restarted: {type: boolean}
        state_lost: {type: boolean, description: The new shell lacks the latest state.}
        background_output: {type: string, description: What jobs of earlier commands have written since the last result.}
        out_of_memory: {type: boolean}
        duration_ms: {type: number}
    Process:
      type: object
      required: [id, command, result]
      properties:
        id: {type: integer}
        command: {type: string, description: The start of its command line.}
        has_terminal: {type: boolean}
        is_attached: {type: boolean, description: A channel is attached to its terminal.}
        result:
          description: Null while it runs.
          anyOf: [{$ref: "#/components/schemas/Fate"}, {type: "null"}]
    File:
      type: object
      required: [name, type, size, mode, uid, gid, modified]
      properties:
        name: {type: string}
        name_base64: {$ref: "#/components/schemas/Exact"}
        type: {enum: [file, directory, symlink, other]}
        size: {type: integer}
        mode: {type: integer}
        uid: {type: integer}
        gid: {type: integer}
        modified: {type: integer, description: Seconds since 1970.}
        target: {type: string, description: Where a symlink points.}
        target_base64: {$ref: "#/components/schemas/Exact"}
