name: Aye
description: Give a coding agent a task, and fail the step unless it is seen to finish
branding: { icon: check-circle, color: green }

inputs:
  prompt:
    description: The task
    required: true
  cli:
    description: The agent CLI, such as claude or codex, or code for Aye's own
    default: claude
  npm-package:
    description: The package to install that CLI from. Leave it empty to install none.
    default: "@anthropic-ai/claude-code"
  cli-args:
    description: Arguments for the CLI, one a line, as in --model=opus
    default: ""
  args:
    description: Further options for ay, one a line, as in --max-wait=1h
    default: ""
  exit-on-idle:
    description: How long the agent may idle before the step ends
    default: 5s
  done-when:
    description: A shell command. With it the agent loops until the command passes, and the step fails if it never does.
    default: ""
  for:
    description: How long that loop may last
    default: 30m
  working-directory:
    description: Where the agent works
    default: .
  releases:
    description: The release folder to install ay from. By default that of this action's tag, or else ay is built.
    default: ""

outputs:
  status:
    description: The exit status of ay
    value: ${{ steps.run.outputs.status }}
  result:
    description: The last 64 KiB of what ay printed
    value: ${{ steps.run.outputs.result }}
  logs:
    description: The folder that holds conversation.txt, events.jsonl and result.txt
    value: ${{ steps.run.outputs.logs }}

runs:
  using: composite
  steps:
    - shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/packaging/action.sh" install
      env:
        INPUT_NPM_PACKAGE: ${{ inputs.npm-package }}
        INPUT_RELEASES: ${{ inputs.releases }}
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: exec bash "$GITHUB_ACTION_PATH/packaging/action.sh" run
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_CLI: ${{ inputs.cli }}
        INPUT_CLI_ARGS: ${{ inputs.cli-args }}
        INPUT_DONE_WHEN: ${{ inputs.done-when }}
        INPUT_EXIT_ON_IDLE: ${{ inputs.exit-on-idle }}
        INPUT_FOR: ${{ inputs.for }}
        INPUT_PROMPT: ${{ inputs.prompt }}
