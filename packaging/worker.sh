#!/bin/sh
# A machine that takes its work from hubs: worker.sh INVITATION_FILE [OTHER_HUB...]
set -eu
# shellcheck source=packaging/keys.sh
. "$(dirname "$0")/keys.sh"
accept_keys

# Every process can read arguments, so the token goes in a variable, which agents do not inherit.
invitation=$(cat "$1")
token=${invitation#*token=}
hubs=$(printf %s "$invitation" | sed 's/token=[^&]*&\{0,1\}//')
shift
for hub; do hubs=$hubs,$hub; done

# The container's end would kill the agents with no time to save their conversations.
trap 'ay stop --all' EXIT
trap 'exit 143' TERM INT
AYE_TOKEN=${token%%&*} ay link --allow-launch "$hubs" &
wait $! || true

# The hubs have refused this machine. Its agents finish their work first.
ay ls --json | jq -r '.[].id' | xargs -r ay wait &
wait $! || true
exit 1
