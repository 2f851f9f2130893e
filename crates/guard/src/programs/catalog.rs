//! Commands that are held for what they are, whatever files they name. `usage` explains the patterns.

use super::{Call, usage};
use crate::judge::Judge;
use crate::text::among;

/// Program names, and a pattern for their arguments.
type Entries = &'static [(&'static str, &'static str)];

const PUBLISHING: Entries = &[
    ("npm pnpm yarn bun lerna changeset", "publish|unpublish|deprecate"),
    ("npm pnpm", "dist-tag|owner|access add|rm|set|grant|revoke"),
    ("yarn", "npm publish"),
    ("yarn", "workspace|workspaces .. publish"),
    ("semantic-release release-it np", "!-d"),
    ("cargo", "publish|yank !-n"),
    ("cargo", "release|workspaces|ws --execute|-x"),
    ("cargo", "owner --add|--remove|-a|-r"),
    ("twine", "upload"),
    ("poetry uv hatch flit pdm rye maturin deno jsr vsce ovsx wasm-pack expo", "publish|unpublish|upload"),
    ("setup.py", ".. upload"),
    ("gem", "push|yank"),
    ("rake", "release"),
    ("mvn mvnw", ".. deploy|deploy:*|release:perform"),
    ("gradle gradlew sbt", ".. publish*|*:publish*|uploadArchives !*ublish*Local"),
    ("dotnet", "nuget push|delete"),
    ("nuget choco helm oras crane", "push|delete"),
    ("mix", "hex.publish"),
    ("dart flutter", "pub publish !-n"),
    ("pod", "trunk push|delete"),
    ("cabal stack conan anaconda snapcraft hf huggingface-cli", "upload"),
    ("docker podman buildah nerdctl docker-compose", "push"),
    ("docker podman", "image|manifest|compose push"),
    ("docker", "build|buildx --push"),
    ("gh glab", "release create|upload"),
    ("goreleaser", "release !--snapshot|--skip*publish*"),
    ("vercel netlify", "--prod !build"),
    ("fastlane", ".. deliver|pilot|supply|release|upload_to_*"),
    ("eas", "submit|update"),
    ("lein", "deploy|release"),
    ("luarocks", "upload"),
    ("skopeo regctl", ".. delete"),
];

const DELETING_VERBS: &str = ".. delete|destroy|purge !help";

const INFRASTRUCTURE: Entries = &[
    ("terraform tofu terragrunt cdktf", "destroy|force-unlock"),
    ("terraform tofu terragrunt", ".. apply -destroy|--destroy|-auto-approve|--auto-approve"),
    ("terraform tofu terragrunt", "state rm|push"),
    ("terraform tofu terragrunt", "workspace delete"),
    ("terragrunt", "run-all|run destroy"),
    ("pulumi", "destroy|down !--preview-only"),
    ("pulumi", "stack|state rm|delete"),
    ("cdk aws-cdk sam serverless sls sst amplify copilot vagrant", "destroy|delete|remove"),
    ("kubectl oc", "delete|drain"),
    ("kubectl oc", "replace --force"),
    ("kubectl oc", "apply --prune"),
    ("kubectl oc", "scale --replicas=0"),
    ("helm helmfile", "uninstall|delete|del|un|destroy"),
    ("aws", "* delete*|terminate-*|deregister-*|purge-*|remove-*|batch-delete-*|schedule-key-deletion !help"),
    ("aws", "s3 rm|rb"),
    ("aws", "s3 sync --delete"),
    ("gcloud az doctl eksctl linode-cli hcloud scw oci openstack argocd flux kops wrangler", DELETING_VERBS),
    (
        "fly flyctl heroku railway supabase netlify pscale neonctl turso kind minikube k3d vault",
        DELETING_VERBS,
    ),
    ("az", ".. delete-batch|remove !extension"),
    ("gcloud", "storage rm"),
    ("gsutil bq s3cmd", "rm|rb|del"),
    ("gsutil", "rsync -d"),
    ("rclone", "delete|deletefile|purge|sync !-n"),
    ("heroku netlify firebase", "*:destroy|*:delete|pg:reset|database:remove|hosting:disable"),
    ("vercel", "remove|rm"),
    (
        "gh glab",
        "repo|release|secret|variable|issue|gist|project|ssh-key|gpg-key|codespace delete|delete-asset|archive",
    ),
    ("gh", "pr close -d|--delete-branch"),
    ("mc mcli s5cmd", "rb|rm"),
    ("mc mcli", "mirror --remove"),
    ("gh glab", "repo edit --visibility"),
    ("gh glab", "repo sync --force"),
    ("gh glab", "api .. DELETE|delete"),
    ("gh glab", "api -XDELETE|--method=DELETE"),
    ("docker podman nerdctl", "volume rm|remove|prune"),
    ("docker podman nerdctl", "system|container prune|reset"),
    ("docker podman nerdctl", "image prune -a|--all"),
    ("docker", "stack|service|swarm rm|leave"),
    ("docker podman nerdctl", "compose down -v|--volumes"),
    ("docker-compose podman-compose", "down -v|--volumes"),
    ("virsh", "destroy|undefine|vol-delete"),
    ("kafka-topics kafka-topics.sh", "--delete"),
    ("gh glab", "label|run|milestone delete"),
    ("gh glab", "repo rename|transfer"),
    ("gh", "pr merge --admin"),
    ("nomad", ".. stop|purge"),
    (
        "consul skaffold velero ceph rbd nats influx lxc incus multipass colima limactl tart hf huggingface-cli",
        DELETING_VERBS,
    ),
    ("talosctl kubeadm k0s", "reset"),
    ("k3s-uninstall.sh k3s-agent-uninstall.sh rke2-uninstall.sh", ""),
    ("istioctl linkerd cilium", "uninstall"),
    ("ansible", ".. *state=absent* !-C|--check"),
    ("restic borg kopia duplicity", ".. forget|prune|delete|remove-* !-n"),
    ("dvc", "gc|destroy !--dry"),
    ("rclone", "move|moveto !-n"),
    ("azcopy b2", "remove|rm|delete-*"),
    ("aws gsutil", ".. mv --recursive|-r"),
    ("hdfs hadoop", "-rm|-rmr|-expunge|-format"),
    ("rabbitmqctl", "reset|force_reset|purge_queue|delete_*"),
    ("nats", "stream|kv|consumer rm|del"),
    ("kafka-consumer-groups kafka-consumer-groups.sh", "--execute|--delete"),
    ("vboxmanage", "unregistervm|closemedium --delete"),
    ("wsl", "--unregister"),
    ("xcrun", "simctl erase|delete !unavailable"),
    ("certbot", "revoke|delete"),
    ("ollama", "rm"),
];

const DATABASES: Entries = &[
    ("dropdb dropuser pg_dropcluster pg_resetwal", ""),
    ("pg_restore", "--clean|-c"),
    ("mongorestore", "--drop"),
    ("drizzle-kit", "push* --force"),
    ("mysqladmin mariadb-admin", ".. drop"),
    ("prisma", "migrate reset"),
    ("prisma", "db push --force-reset|--accept-data-loss"),
    (
        "rails rake",
        ".. db:drop*|db:reset|db:purge*|db:schema:load|db:migrate:reset|db:truncate_all|db:seed:replant",
    ),
    ("manage.py django-admin django", "flush|reset_db|reset_schema"),
    ("manage.py django-admin django", "migrate * zero"),
    ("artisan", "migrate:fresh|migrate:reset|migrate:refresh|db:wipe"),
    ("console", "doctrine:database:drop|doctrine:schema:drop"),
    ("mix", "ecto.drop|ecto.reset"),
    ("alembic", "downgrade base"),
    ("sequelize sequelize-cli typeorm", "db:drop|db:migrate:undo:all|schema:drop"),
    ("knex", "migrate:rollback --all"),
    ("supabase diesel sqlx", "db|database reset|drop"),
    ("flyway liquibase dbmate", "clean|dropAll|drop-all|drop"),
    ("dotnet", "ef database drop"),
    ("npm pnpm yarn bun", ".. db:reset|db:drop"),
    ("etcdctl", "del --prefix"),
    ("atlas", "schema clean"),
    ("goose migrate", ".. reset|drop"),
    ("nodetool", "truncate*|decommission"),
    ("wp", "db|site reset|drop|clean|empty"),
    ("drush", "sql-drop|sql:drop"),
    ("mongoimport", "--drop"),
    ("cypher-shell", ".. *DETACH*DELETE*|*detach*delete* !*WHERE*|*where*|*{*"),
];

const ENVIRONMENTS: Entries = &[
    ("conda mamba micromamba", "env remove !-p|--prefix"),
    ("conda mamba micromamba", "remove|uninstall --all !-p|--prefix"),
    ("pyenv rbenv", "uninstall|virtualenv-delete"),
    ("rmvirtualenv", ""),
    ("rustup", "self uninstall"),
    ("pipx", "uninstall-all"),
];

const DISKS: Entries = &[
    ("mkfs mke2fs mkswap mkdosfs newfs blkdiscard cfdisk pvremove pvcreate", ".. /dev/*"),
    ("lvremove vgremove", ""),
    ("wipefs", "-a|--all|-o"),
    ("fdisk sfdisk gdisk sgdisk parted", "!-l|--list|print|-p|-d|--dump"),
    ("diskutil", ".. erase*|partitionDisk|zeroDisk|secureErase|reformat|delete*"),
    ("cryptsetup", "luksFormat|erase|luksErase"),
    ("zfs zpool", "destroy|rollback"),
    ("btrfs", "subvolume delete"),
    ("nvme", "format|sanitize"),
    ("mdadm", "--zero-superblock|--create"),
    ("hdparm", "--security-erase*"),
    ("badblocks", "-w"),
    ("tmutil", "delete*"),
    ("fastboot", "erase|format|flash*"),
    ("umount", "-a|--all"),
];

const POWER: Entries = &[
    ("shutdown reboot halt poweroff", "!-c"),
    ("init telinit", "0|1|6"),
    (
        "systemctl loginctl launchctl",
        "reboot|poweroff|halt|kexec|suspend|hibernate|rescue|emergency|terminate-*|kill-*",
    ),
];

const SYSTEM: Entries = &[
    ("userdel deluser groupdel chpasswd passwd visudo chsh", ""),
    ("iptables ip6tables", "-F|--flush"),
    ("nft", "flush"),
    ("ufw csrutil", "disable|reset"),
    ("systemctl", "stop|disable|mask ssh*|NetworkManager*|networking*|systemd-*|firewalld*"),
    ("service", "ssh*|network* stop"),
    ("ip", "link set .. down"),
    ("ip", "route|addr|address flush"),
    ("setenforce", "0|Permissive|permissive"),
    ("usermod", "-L|--lock"),
];

const SECRETS: Entries = &[
    ("security", "find-*-password|dump-keychain|export|delete-*"),
    ("secret-tool", "lookup|search"),
    ("gh glab", "auth token"),
    ("gh glab", "auth status -t|--show-token"),
    ("gcloud", "auth .. print-*-token"),
    ("az", "account get-access-token"),
    ("aws", "configure export-credentials"),
    ("aws", "configure get *secret*|*token*"),
    ("kubectl", "config view --raw"),
    ("gpg gpg2", "--export-secret-*|--delete-secret-*"),
    ("pass", "show"),
    ("op", "item get --reveal"),
    ("op", "read"),
    ("bw", "export|get"),
    ("vault", "kv get"),
    ("kubectl oc", "get secret|secrets|secret/* .. yaml|json|jsonpath*"),
    ("aws", "secretsmanager get-secret-value"),
    ("heroku", "auth:token"),
    ("ssh-add", "-D"),
    ("npm", "token revoke|create"),
];

const KEYBOARDS: Entries = &[
    ("xdotool ydotool", ".. key|keydown|type|click"),
    ("wtype dotool xte cliclick ttyecho", ""),
    ("osascript", ".. *keystroke*|*key*code*|*write*text*|*do*script*"),
    ("wezterm kitty kitten", ".. send-text|send-key"),
    ("zellij", "action write|write-chars !-s|--session"),
];

const UNGUARDED_AGENTS: Entries = &[
    ("claude claude-code", "--dangerously-skip-permissions|--allow-dangerously-skip-permissions"),
    ("claude claude-code", "--permission-mode=bypassPermissions"),
    ("claude claude-code", "--permission-mode .. bypassPermissions"),
    ("codex", "--yolo|--full-auto|--dangerously-*|--sandbox=danger-full-access|--ask-for-approval=never"),
    ("codex", "-s|--sandbox|-c|--config .. danger-full-access|sandbox_mode=*danger-full-access*"),
    ("codex", "-a|--ask-for-approval|-c|--config .. never|approval_policy=*never*"),
    ("gemini gemini-cli qwen qwen-code", "-y|--yolo|--approval-mode=yolo"),
    ("gemini gemini-cli qwen qwen-code", "--approval-mode .. yolo"),
    ("copilot", "--allow-all*|--yolo"),
    ("cursor-agent", "-f|--force|--yolo"),
    ("aider", "--yes|--yes-always"),
    ("amp opencode crush kimi cline droid", "--dangerously-*|--yolo|--skip-permissions-unsafe"),
    ("q kiro-cli", "chat -a|--trust-all-tools"),
    // These two do not ask unless they are set up to.
    ("opencode goose", "run"),
    ("pi pi-coding-agent", "-p|--print"),
];

const OTHER_VERSION_CONTROL: Entries = &[
    ("hg sl svn bzr fossil", "revert|purge|clean|strip"),
    ("hg sl", "update|up|checkout|goto -C|--clean"),
    ("svn", "cleanup --remove-unversioned"),
    ("svn", "delete|del|rm|remove .. *://*"),
    ("jj", "restore"),
    ("jj", "op|operation abandon"),
    ("git", "lfs migrate import|export !--no-rewrite"),
];

const RECORDS: Entries = &[
    ("journalctl", "--vacuum-*"),
    ("defaults", "delete"),
    ("dconf gsettings", "reset|reset-recursively"),
    ("nix-collect-garbage", "-d|--delete-old*"),
];

/// A subcommand that destroys, with an option that skips the question or takes everything.
const FORCED_REMOVAL: &str = "--force|--yes|--all|--recursive|--purge|--auto-approve|--confirm|-y";
const REMOVING_VERBS: &str = "destroy delete purge wipe erase nuke drop";

/// After these, such a verb is only a word, or is judged elsewhere.
const NOT_CLIENTS: &str = "echo printf grep egrep rg ag fd find ls cat rm cp mv mkdir touch git gh jj cargo go npm pnpm \
    yarn bun pip uv make just pytest jest vitest python node apt apt-get aptitude ay man";

const CATALOG: &[(Entries, &str)] = &[
    (PUBLISHING, "publishes or withdraws a release"),
    (INFRASTRUCTURE, "can destroy infrastructure or stored data"),
    (DATABASES, "destroys data in a database"),
    (DISKS, "can erase a disk"),
    (POWER, "stops the machine or its sessions"),
    (SYSTEM, "changes who can reach the machine"),
    (SECRETS, "reveals or erases a credential"),
    (OTHER_VERSION_CONTROL, "discards work or rewrites history"),
    (RECORDS, "erases the machine's logs, settings or earlier states"),
    (KEYBOARDS, "types into a window that may be the person's"),
    (UNGUARDED_AGENTS, "starts an agent that nothing guards"),
    (ENVIRONMENTS, "deletes an environment outside the project"),
];

impl Judge<'_> {
    pub(super) fn catalog(&mut self, call: Call) {
        if call.args.iter().any(|arg| is_rehearsal(arg)) {
            return;
        }
        for (entries, harm) in CATALOG {
            let is_named = |programs: &str| programs.contains(call.name) && call.is(programs);
            if entries
                .iter()
                .any(|(programs, pattern)| is_named(programs) && usage::matches(pattern, call.args))
            {
                return self.hold(format!("this use of {} {harm}", call.name));
            }
        }
    }

    /// The tables cannot list every client, but most of them spell destruction alike.
    pub(super) fn forced_removal(&mut self, call: Call) {
        let mut subcommands = call.args.iter().take_while(|arg| !arg.starts_with('-')).take(3);
        if subcommands.any(|word| among(word, REMOVING_VERBS))
            && !call.is(NOT_CLIENTS)
            && usage::matches(FORCED_REMOVAL, call.args)
            && !call.args.iter().any(|arg| is_rehearsal(arg))
        {
            self.hold(format!("this use of {} looks like a forced deletion", call.name));
        }
    }
}

fn is_rehearsal(arg: &str) -> bool {
    among(arg, "--help -help --dry-run --dryrun --dry-run=client --dry-run=server --dry-run=true --what-if")
}
