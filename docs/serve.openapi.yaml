openapi: 3.1.0
info:
  title: The own routes of sandboxctl serve
  version: "1"
  description: >-
    These routes lie beside E2B's, whose description E2B publishes. A client names one of its sandboxes by its id. The
    operator may also name any sandbox that `sandboxctl ls` lists. A member that is not listed is refused by name.
security: [{key: []}]
paths:
  /sandboxctl/v1/mounts:
    get:
      summary: The folders that a client may ask for in `volumeMounts`
      responses:
        "200":
          description: The folders
          content:
            application/json:
              schema:
                type: object
                required: [mounts]
                properties:
                  mounts:
                    type: array
                    items:
                      type: object
                      required: [name, path, mode]
                      properties: {name: {type: string}, path: {type: string}, mode: {enum: [cow, copy, rw, ro]}}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes:
    get:
      summary: All sandboxes and saved work, for the operator
      responses:
        "200":
          description: The sandboxes
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes]
                properties:
                  sandboxes:
                    type: array
                    items:
                      type: object
                      required: [name, state, image, created, folders, saved_work, has_policy, key, metadata]
                      properties:
                        name: {type: string}
                        state: {type: string, description: As in `sandboxctl ls`}
                        image: {type: string}
                        created: {type: integer, description: Seconds since 1970}
                        folders: {type: array, items: {type: string}, description: The mounts whose changes wait}
                        saved_work: {type: string}
                        has_policy: {type: boolean}
                        key: {type: string, description: "The name of the key that it belongs to, or empty"}
                        metadata: {type: object, additionalProperties: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    delete:
      summary: Ends a sandbox and drops its work, for the operator
      responses:
        "204": {description: It is gone}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}/diff:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    get:
      summary: The unapplied changes, as `diff --json` gives them. Only the operator gets `root`.
      responses:
        "200": {$ref: "#/components/responses/Diff"}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}/review:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    get:
      summary: The same changes as HTML, for the operator
      responses:
        "200":
          description: The changes
          content:
            application/json:
              schema:
                type: object
                required: [root, changes, html, digest]
                properties:
                  root: {type: string}
                  changes: {type: integer}
                  html: {type: string}
                  digest: {$ref: "#/components/schemas/Digest"}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}/apply:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    post:
      summary: Writes the changes to the host, for the operator
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                digest: {$ref: "#/components/schemas/Digest"}
                paths: {$ref: "#/components/schemas/Texts"}
                force: {type: [boolean, "null"]}
      responses:
        "200": {$ref: "#/components/responses/Diff"}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}/merge:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    post:
      summary: Lands the commits and the changes, for the operator
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {digest: {$ref: "#/components/schemas/Digest"}, branch: {type: [string, "null"]}}
      responses:
        "200":
          description: What `merge --json` gives
          content:
            application/json:
              schema: {type: object, required: [fetched, merged, applied]}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}/checkpoints:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    get:
      summary: The checkpoints, with the oldest first
      responses:
        "200":
          description: What `checkpoints --json` gives
          content:
            application/json:
              schema:
                type: object
                required: [checkpoints]
                properties: {checkpoints: {type: array, items: {type: object, required: [label, created, bytes]}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: Takes a checkpoint. Its label is a number, unless you give one.
      requestBody: {$ref: "#/components/requestBodies/Label"}
      responses:
        "200":
          description: The checkpoint
          content:
            application/json:
              schema: {type: object, required: [label], properties: {label: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}/rollback:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    post:
      summary: Returns to a checkpoint, by default the latest. The processes end, and those of the template start again.
      requestBody: {$ref: "#/components/requestBodies/Label"}
      responses:
        "200":
          description: What `rollback --json` gives
          content:
            application/json:
              schema: {type: object, required: [label, undo], properties: {label: {type: string}, undo: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}/audit:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    get:
      summary: The last 1,000 entries of the audit log
      responses:
        "200":
          description: The entries, as `audit --json` gives them
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties: {entries: {type: array, items: {type: object, required: [time, event, subject]}}}
        default: {$ref: "#/components/responses/Error"}
  /sandboxctl/v1/sandboxes/{sandbox}/allow:
    parameters: [{$ref: "#/components/parameters/Sandbox"}]
    post:
      summary: Adds to a sandbox's policy as `sandboxctl allow` does, for the operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [hosts]
              properties:
                hosts: {type: array, minItems: 1, items: {type: string}, examples: [[example.com]]}
                protocol: {enum: [http, tcp, null]}
                methods: {$ref: "#/components/schemas/Texts"}
                paths: {$ref: "#/components/schemas/Texts"}
      responses:
        "204": {description: The change holds}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-API-KEY}
  parameters:
    Sandbox: {name: sandbox, in: path, required: true, schema: {type: string}}
  schemas:
    Digest:
      type: [string, "null"]
      description: With that of a review, the call fails with status 409 if the changes are no longer the same.
    Texts: {type: [array, "null"], items: {type: string}}
  requestBodies:
    Label:
      content:
        application/json:
          schema: {type: object, additionalProperties: false, properties: {label: {type: [string, "null"]}}}
  responses:
    Diff:
      description: The changes
      content:
        application/json:
          schema:
            type: object
            required: [root, changes, ignored]
            properties: {root: {type: string}, changes: {type: array, items: {type: object, required: [path, kind]}}}
    Error:
      description: An error, in E2B's form
      content:
        application/json:
          schema:
            type: object
            required: [code, message]
            properties: {code: {type: integer, description: The status}, message: {type: string}}
