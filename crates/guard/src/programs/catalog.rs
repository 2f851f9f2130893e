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
];

const DATABASES: Entries = &[
    ("dropdb dropuser pg_dropcluster pg_resetwal", ""),
    ("pg_restore", "--clean|-c"),
    ("mongorestore", "--drop"),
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
];

const CATALOG: &[(Entries, &str)] = &[
    (PUBLISHING, "publishes or withdraws a release"),
    (INFRASTRUCTURE, "can destroy infrastructure or stored data"),
    (DATABASES, "destroys data in a database"),
    (DISKS, "can erase a disk"),
    (POWER, "stops the machine or its sessions"),
    (SYSTEM, "changes who can reach the machine"),
    (SECRETS, "reveals or erases a credential"),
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
}

fn is_rehearsal(arg: &str) -> bool {
    among(arg, "--help -help --dry-run --dryrun --dry-run=client --dry-run=server --dry-run=true --what-if")
}
