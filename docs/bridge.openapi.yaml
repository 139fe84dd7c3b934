openapi: 3.1.0
info:
  title: The sandboxctl bridge
  version: "1"
  description: >-
    Runs evaluations for callers that must not have the engine. Inside a sandbox it is http://bridge.local, and the token is
    $SANDBOXCTL_BRIDGE_TOKEN. A caller sees only its own uploads, jobs and shells. A member or a parameter that is not listed is refused by name.
servers: [{url: "http://bridge.local"}]
security: [{token: []}]
paths:
  /v1/catalog:
    get:
      summary: The tasks, and the limits on what may be asked
      responses:
        "200":
          description: The catalog
          content:
            application/json:
              schema:
                type: object
                required: [tasks, verifier, uploaded_tasks, images, quotas, ceilings, agents, prices]
                properties:
                  tasks:
                    type: array
                    items:
                      type: object
                      required: [name, digest]
                      properties: {name: {type: string}, digest: {$ref: "#/components/schemas/Digest"}}
                  verifier: {enum: [task, separate]}
                  uploaded_tasks: {type: boolean}
                  images: {type: array, items: {type: string}}
                  quotas: {type: object, additionalProperties: {type: [number, "null"]}}
                  ceilings: {type: object, additionalProperties: {type: [number, "null"]}}
                  agents: {type: array, items: {type: string}}
                  prices:
                    description: By model, in dollars for a million tokens
                    type: object
                    additionalProperties: {type: object, additionalProperties: {type: number}}
        default: {$ref: "#/components/responses/Error"}
  /v1/uploads:
    post:
      summary: Send a candidate, or tasks, as a tar archive of files and folders. It may be gzipped.
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "201":
          description: It is kept while a job needs it, and otherwise until newer ones need its room
          content:
            application/json:
              schema: {type: object, required: [digest], properties: {digest: {$ref: "#/components/schemas/Digest"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/evaluations:
    post:
      summary: Submit a job. One that is over the operator's ceilings is a 403, and a full queue a 429.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              anyOf: [{required: [candidate]}, {required: [agents], properties: {agents: {minItems: 1}}}]
              properties:
                candidate: {$ref: "#/components/schemas/Digest"}
                tasks:
                  description: Each is `NAME` or `NAME@DIGEST`. The default is all.
                  type: array
                  minItems: 1
                  maxItems: 100000
                  items: {type: string}
                uploaded_tasks:
                  description: An upload with one task or a folder of them, in place of the catalog. The operator must allow this.
                  $ref: "#/components/schemas/Digest"
                request_id:
                  description: The same request with the same id gives the same job. Another request with it is a 409.
                  type: string
                  pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"
                attempts: {type: integer, minimum: 1, maximum: 1000, default: 1}
                retries: {type: integer, minimum: 0, maximum: 100, default: 0}
                timeout_multiplier: {type: number, minimum: 0.01, maximum: 100, default: 1}
                agents:
                  description: Each is one of the catalog's, as `NAME` or `NAME=MODEL`. A model that no agent can take is a 409.
                  type: array
                  uniqueItems: true
                  maxItems: 64
                  items: {type: string}
                models:
                  description: The candidate, and each agent that names no model, runs with each of these.
                  type: array
                  maxItems: 64
                  items: {type: string}
                max_tokens: {description: For each trial. The default is the ceiling., type: integer, minimum: 1, maximum: 1000000000000}
                max_cost: {description: The same in dollars, type: number, exclusiveMinimum: 0}
      responses:
        "202": {$ref: "#/components/responses/Status"}
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
    get:
      summary: The latest 100 jobs, newest first
      parameters:
        - {name: before, in: query, description: The id of the last one that you have, schema: {type: string}}
      responses:
        "200":
          description: The jobs
          content:
            application/json:
              schema:
                type: object
                required: [evaluations]
                properties: {evaluations: {type: array, items: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/evaluations/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: A job, with the trials that have ended
      parameters:
        - {name: wait, in: query, description: Seconds to wait for it to end, schema: {type: integer, minimum: 0, maximum: 60}}
        - {name: after, in: query, description: Also end the wait once it has more trials than this, schema: {type: integer, minimum: 0, maximum: 100000}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/evaluations/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Cancel a job. It answers once the containers are gone. The job and its results stay.
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/evaluations/{id}/artifacts:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: The job's folder, without links. Until the job has ended this is a 409.
      responses:
        "200":
          description: A tar archive
          content:
            application/x-tar: {}
        default: {$ref: "#/components/responses/Error"}
  /v1/shells:
    post:
      summary: Start the environment of one of the catalog's tasks, without its tests or its solution
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [task], properties: {task: {type: string}}}
      responses:
        "201":
          description: It is ready, and ends after ten idle minutes
          content:
            application/json:
              schema:
                type: object
                required: [id, instruction]
                properties: {id: {type: string}, instruction: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/shells/{id}/exec:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Run a line in a fresh bash, as the task's agent
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command: {description: Up to 64 KiB, type: string, pattern: "^[^\\x00]*$"}
                stdin: {type: string}
                timeout_sec: {type: integer, minimum: 1, maximum: 600, default: 30}
      responses:
        "200":
          description: As a sandbox's own commands give it, with up to 32 KiB of each stream
          content:
            application/json:
              schema:
                type: object
                required: [outcome, exit_code, stdout, stderr, truncated]
                properties:
                  outcome: {enum: [exited, signaled, timed_out, cancelled]}
                  exit_code: {type: integer}
                  stdout: {type: string}
                  stderr: {type: string}
                  truncated: {type: boolean}
        default: {$ref: "#/components/responses/Error"}
  /v1/shells/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    delete:
      summary: Remove its containers
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string, minLength: 1}}
  responses:
    Status:
      description: The job
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Job"
              - type: object
                required: [tasks, trials, mean]
                properties:
                  tasks: {description: Each as `NAME@DIGEST`, type: array, items: {type: string}}
                  trials: {type: array, items: {$ref: "#/components/schemas/Trial"}}
                  mean: {description: Over the trials whose rewards are valid, type: object, additionalProperties: {type: number}}
    Error:
      description: A refusal
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message, hint]
                properties: {code: {type: string}, message: {type: string}, hint: {type: string}}
  schemas:
    Digest: {type: string, pattern: "^sha256:[0-9a-f]{64}$"}
    Job:
      type: object
      required: [id, request_id, state, error, created, finished, candidate, total]
      properties:
        id: {type: string}
        request_id: {type: [string, "null"]}
        state:
          description: A job is completed once each trial has a result, whether that is a reward or an error.
          enum: [pending, running, completed, failed, cancelled]
        error: {type: [string, "null"]}
        created: {type: string, format: date-time}
        finished: {type: [string, "null"], format: date-time}
        candidate: {oneOf: [{$ref: "#/components/schemas/Digest"}, {type: "null"}]}
        total: {description: The number of its trials, type: integer}
    Grade:
      type: object
      required: [name, rewards, error, verifier]
      properties:
        name: {type: string}
        rewards: {description: Null if it was not graded, type: [object, "null"], additionalProperties: {type: number}}
        error:
          type: [object, "null"]
          required: [type, message]
          properties: {type: {type: string}, message: {type: string}}
        verifier: {enum: [shared, separate, snapshot, null]}
    Trial:
      allOf:
        - $ref: "#/components/schemas/Grade"
        - type: object
          required: [task, attempt, reward_valid, retries, duration_ms, steps, agent, model, usage]
          properties:
            task: {type: string}
            attempt: {type: integer}
            reward_valid: {type: boolean}
            retries: {type: integer}
            duration_ms: {type: integer}
            steps: {type: array, items: {$ref: "#/components/schemas/Grade"}}
            agent: {type: string}
            model: {type: [string, "null"]}
            usage:
              type: object
              required: [requests, input_tokens, cached_tokens, output_tokens, cost]
              additionalProperties: {type: integer}
              properties: {cost: {description: In dollars, type: [number, "null"]}}
